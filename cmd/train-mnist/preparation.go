package main

import (
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/setting"
)

// preparationSettings returns the flags that say how files become a training set.
func preparationSettings(p *checkpoint.Preparation) setting.Table {
	size := setting.Parsed((*dataset.Size)(&p.Size), func(text string) (s dataset.Size, err error) {
		err = s.Set(text)
		return s, err
	})
	return setting.Table{
		{Flag: "size", Value: size, Usage: "crop and scale the images to this `size`, as 48 or 24x32 (default their own, or 32 if that is mixed or over 64)"},
		{Flag: "label-column", Value: setting.Word(&p.LabelColumn), Usage: "the CSV `column` of the labels: a name, a number from 1, first or last; none makes any data one class"},
		{Flag: "channels", Value: setting.Word(&p.Channels), Usage: "the channel `axis` of an array or table: first for planes, or last for interleaved RGB"},
		{Flag: "flip", Value: setting.Switch(&p.Flip), Usage: "augment with random horizontal flips"},
	}
}

// applyPreparationFlags returns info with its preprocessing options overridden by the flags.
func (c *command) applyPreparationFlags(info checkpoint.Info) checkpoint.Info {
	preparationSettings(&info.Preparation).Take(preparationSettings(&c.preparation), c.flags.Given)
	return info
}
