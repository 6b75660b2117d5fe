package lists

import (
	"reflect"
	"strconv"
	"testing"
)

func TestLists(t *testing.T) {
	numbers := []int{1, 2, 3, 4}
	isEven := func(n int) bool { return n%2 == 0 }
	first, _ := Find(numbers, isEven)
	_, odd := Partition(numbers, isEven)
	doubled := make([]int, len(numbers))
	AtOnce(numbers, func(i, n int) { doubled[i] = 2 * n })
	for _, c := range []struct {
		name      string
		got, want any
	}{
		{"Map", Map(numbers, strconv.Itoa), []string{"1", "2", "3", "4"}},
		{"Map of none", Map([]int{}, strconv.Itoa), []string(nil)},
		{"FlatMap", FlatMap(numbers[:2], func(n int) []int { return []int{n, n} }), []int{1, 1, 2, 2}},
		{"Where", Where(numbers, isEven), []int{2, 4}},
		{"Where with none wanted", Where(numbers[:1], isEven), []int(nil)},
		{"Partition", odd, []int{1, 3}},
		{"Find", first, 2},
		{"All", All(numbers, isEven), false},
		{"All of none", All(nil, isEven), true},
		{"AppendNew", AppendNew(numbers[:2], 2, 9, 9), []int{1, 2, 9}},
		{"Last", Last(numbers, 3), []int{2, 3, 4}},
		{"Last of too few", Last(numbers, 9), numbers},
		{"AtOnce", doubled, []int{2, 4, 6, 8}},
		{"the given list stays", numbers, []int{1, 2, 3, 4}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s: got %#v, want %#v", c.name, c.got, c.want)
		}
	}
}
