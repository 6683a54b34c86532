package judge

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// cachePath returns the path of the classifier that is trained on these images.
func cachePath(classifierData *dataset.Images) (string, error) {
	dir, err := os.UserCacheDir()
	name := fmt.Sprintf("v%d-%.32s.safetensors", Version, classifierData.Fingerprint())
	return filepath.Join(dir, "flowgrad", "judges", name), err
}

// load sets the weights from a file that save wrote. If it fails, they are unchanged.
func (n *network) load(path string) error {
	file, err := safetensors.ReadFile[float32](path)
	if err != nil {
		return err
	}
	sum, err := checksum(file.Tensors)
	if err != nil || sum != file.Metadata["sha256"] {
		return errors.Join(err, fmt.Errorf("%s is corrupt", path))
	}
	return n.params().Assign(file.Tensors)
}

func (n *network) save(path string) error {
	weights := n.params().Views()
	sum, err := checksum(weights)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		return safetensors.Write(w, safetensors.File[float32]{Tensors: weights, Metadata: map[string]string{"sha256": sum}})
	})
}

// checksum detects changed weights, which the file format alone does not.
func checksum(weights map[string]matrix) (string, error) {
	hash := sha256.New()
	err := safetensors.Write(hash, safetensors.File[float32]{Tensors: weights})
	return hex.EncodeToString(hash.Sum(nil)), err
}
