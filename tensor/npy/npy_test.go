package npy_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/tensor/npy"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func Example() {
	var file bytes.Buffer
	if err := npy.Write(&file, npy.Of([]uint8{1, 2, 3, 4}, 2, 2)); err != nil {
		panic(err)
	}
	a, err := npy.Read(&file)
	fmt.Printf("%s %d %v\n", a.DType, a.Data, err)
	// Output: u1 [1 2 3 4] <nil>
}

func TestReadsNumPy(t *testing.T) {
	arrays := map[string]npy.Array{}
	for _, path := range []string{"testdata/counting.npz", "testdata/zip64.npz"} {
		z := must(npy.OpenArchive(path))
		for _, name := range z.Names() {
			arrays[name] = must(z.Read(name))
		}
		if err := z.Close(); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range must(filepath.Glob("testdata/version*.npy")) {
		arrays[path] = must(npy.ReadFile(path))
	}
	if len(arrays) != 28 {
		t.Fatalf("%d arrays", len(arrays))
	}
	for name, a := range arrays {
		x := must(npy.ToTensor[float64](a))
		for i, v := range x.Data() {
			if v != float64(i) || !slices.Equal(x.Shape(), []int{2, 3, 4}) {
				t.Fatalf("%s: %v", name, x)
			}
		}
	}
}

func TestOddArrays(t *testing.T) {
	z := must(npy.OpenArchive("testdata/odd.npz"))
	scalar := must(npy.ToTensor[float32](must(z.Read("scalar"))))
	got := fmt.Sprint(len(scalar.Shape()), scalar.Data(), []int(must(z.Read("empty")).Shape), must(npy.Strings(must(z.Read("text")))))
	if got != "0 [-2.5] [0 3] [é cat]" {
		t.Error(got)
	}
	if _, err := z.Read("pickled"); !strings.Contains(fmt.Sprint(err), "Python objects") || z.Close() != nil {
		t.Error(err)
	}
}

func TestWritesNumPysBytes(t *testing.T) {
	var got bytes.Buffer
	want := must(os.ReadFile("testdata/version1.npy"))
	if err := npy.Write(&got, must(npy.Read(bytes.NewReader(want)))); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("%q, %v", got.Bytes(), err)
	}
	for n := range want {
		if _, err := npy.Read(bytes.NewReader(want[:n])); !strings.Contains(fmt.Sprint(err), "truncated") {
			t.Errorf("%d bytes: %v", n, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	valid := string(must(os.ReadFile("testdata/version1.npy")))
	for _, c := range []struct{ old, edit, cause string }{
		{"NUMPY", "<html", "not a .npy file"},
		{"NUMPY\x01", "NUMPY\x04", "version 4.0"},
		{"<f4", "<c8", `"c8" is not supported`},
		{"'<f4'", "[()] ", "structured"},
		{"shape", "sizes", "does not give"},
		{"(2, 3, 4), }     ", "(65536, 65536), }", "over the limit"},
	} {
		_, err := npy.Read(strings.NewReader(strings.Replace(valid, c.old, c.edit, 1)))
		if !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("want %q, got %v", c.cause, err)
		}
	}
}

func TestStreaming(t *testing.T) {
	f := must(os.Create(filepath.Join(t.TempDir(), "a.npz")))
	w := npy.NewArchiveWriter(f, npy.Compressed)
	if w.Begin("a", npy.Int64, 3) != nil || w.Append(npy.Of([]int{1, -2})) != nil {
		t.Fatal("cannot start")
	}
	if w.Close() == nil || w.Append(npy.Of([]int{1, 2})) == nil || w.Append(npy.Of([]uint8{1})) == nil {
		t.Error("accepted too little, too much or another type")
	}
	if w.Append(npy.Of([]int{3})) != nil || w.Close() != nil || f.Close() != nil {
		t.Fatal("cannot finish")
	}
	z := must(npy.OpenArchive(f.Name()))
	if got := must(npy.Values[int](must(z.Read("a")))); !slices.Equal(got, []int{1, -2, 3}) || z.Close() != nil {
		t.Error(got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/version1.npy")))
	f.Add([]byte("\x93NUMPY\x01\x00\x33\x00{'descr':'>i2','fortran_order':True,'shape':(2,2)}\n12345678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := npy.Read(bytes.NewReader(data)); err == nil {
			var file bytes.Buffer
			if npy.Write(&file, a) != nil || !bytes.Equal(must(npy.Read(&file)).Data, a.Data) {
				t.Error("no round trip")
			}
		}
	})
}
