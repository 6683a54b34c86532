package cli

import (
	"errors"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
)

// flagsByField has the flags that are not the last word of their field in lower case.
var flagsByField = map[string]string{
	"Config.Architecture": "-model", "Config.Predicts": "-predict", "Config.Distilled": "the range of -least-w and -most-w",
	"Times.Mean": "-time-mean", "Times.Deviation": "-time-deviation", "Times.Uniform": "-time-uniform",
	"Plan.Rate": "-lr", "Plan.WeightDecay": "-weight-decay", "Plan.MaxNorm": "-clip",
	"Ancestral.V": "-variance", "Sampler.Edit": "-from", "Sampler.Walk": "-between", "the network": "the network",
}

// NameFlag returns an error in which the field of a *flow.SettingError is replaced by the flag that sets it.
func NameFlag(err error) error {
	settingErr, ok := errors.AsType[*flow.SettingError](err)
	if !ok {
		return err
	}
	flag, ok := flagsByField[settingErr.Field]
	if !ok {
		flag = "-" + strings.ToLower(settingErr.Field[strings.LastIndex(settingErr.Field, ".")+1:])
	}
	return errors.New(strings.Replace(err.Error(), settingErr.Error(), flag+" "+settingErr.Problem, 1))
}
