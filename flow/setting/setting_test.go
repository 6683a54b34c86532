package setting_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
)

func Example() {
	var plan flow.Plan
	for _, s := range setting.OfPlan(&plan) {
		if s.Flag == "lr" {
			err := s.Value.Set("1e-3")
			fmt.Println(s.Key, s.Value, plan.Rate, err)
		}
	}
	// Output: rate 0.001 0.001 <nil>
}

// A field without a setting would be lost from files, and a resumed run would differ.
func TestEveryFieldHasASetting(t *testing.T) {
	checkCopies(t, setting.OfModel)
	checkCopies(t, setting.OfClassifier)
	checkCopies(t, setting.OfPlan)
}

func checkCopies[C any](t *testing.T, of func(*C) setting.Table) {
	var from, to C
	fill(reflect.ValueOf(&from).Elem(), new(0))
	keys := map[string]bool{}
	for i, s := range of(&from) {
		if err := of(&to)[i].Value.Set(s.Value.String()); err != nil || keys[s.Key] {
			t.Errorf("%s is listed twice, or cannot be set: %v", s.Key, err)
		}
		keys[s.Key] = true
	}
	if !reflect.DeepEqual(from, to) {
		t.Errorf("the settings carry\n%+v\nof\n%+v", to, from)
	}
}

// fill gives every field a value that is not zero, and its own where the type allows.
func fill(v reflect.Value, count *int) {
	*count++
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, count)
		}
	case reflect.Int:
		v.SetInt(int64(*count))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(1)
	case reflect.Float64:
		v.SetFloat(float64(*count) / 7)
	case reflect.String:
		v.SetString(fmt.Sprint("word", *count))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Map: // the hyperparameters, whose rows come from a design
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case reflect.Slice:
		v.Set(reflect.ValueOf([]int{*count, 3}))
	default:
		v.Set(reflect.ValueOf(flow.Cosine))
	}
}
