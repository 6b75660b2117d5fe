package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"etcdwiz/internal/lists"
)

var (
	// numberRange is Ansible's [11:13], pdsh's [11-13] or a shell's {11..13}.
	numberRange = regexp.MustCompile(`\[(\d+)[:-](\d+)\]|\{(\d+)\.\.(\d+)\}`)
	// alternatives are a shell's {a,b,c}.
	alternatives = regexp.MustCompile(`\{([^{}]*,[^{}]*)\}`)
	// addressRange is 10.0.0.11-13 or 10.0.0.11-10.0.0.13, with any user before it and any port after it.
	addressRange = regexp.MustCompile(`^(.*@)?((\d+\.\d+\.\d+\.)\d+)-(\d+|\d+\.\d+\.\d+\.\d+)(:\d+)?$`)

	errBackwards = errors.New("a range must go from the lower end to the higher")
	// ErrTooManyHosts is for a range or a list that is longer than any cluster.
	ErrTooManyHosts = fmt.Errorf("that is too many hosts; the limit is %d", MaxNodes)
)

// ExpandHosts gives the entries that a word stands for. That is the word itself, unless it has a range in it.
func ExpandHosts(word string) ([]string, error) {
	if match := addressRange.FindStringSubmatch(word); match != nil {
		last := match[4]
		if !strings.Contains(last, ".") {
			last = match[3] + last
		}
		addresses, err := addressesBetween(match[2], last)
		return lists.Map(addresses, func(address string) string { return match[1] + address + match[5] }), err
	}
	if match := numberRange.FindStringSubmatch(word); match != nil {
		numbers, err := numbersBetween(match[1]+match[3], match[2]+match[4])
		if err != nil {
			return nil, err
		}
		return expandEach(word, match[0], numbers)
	}
	if match := alternatives.FindStringSubmatch(word); match != nil {
		return expandEach(word, match[0], strings.Split(match[1], ","))
	}
	return []string{word}, nil
}

// expandEach puts each value in the place of the pattern, and expands any further range.
func expandEach(word, pattern string, values []string) (entries []string, err error) {
	for _, value := range values {
		more, err := ExpandHosts(strings.Replace(word, pattern, value, 1))
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
		if len(entries) > MaxNodes {
			return nil, ErrTooManyHosts
		}
	}
	return entries, nil
}

// numbersBetween keeps the leading zeros of the first.
func numbersBetween(first, last string) (numbers []string, err error) {
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(last)
	switch {
	case fromErr != nil || toErr != nil || to-from >= MaxNodes:
		return nil, ErrTooManyHosts
	case to < from:
		return nil, errBackwards
	}
	for step := range to - from + 1 {
		numbers = append(numbers, fmt.Sprintf("%0*d", len(first), from+step))
	}
	return numbers, nil
}

func addressesBetween(first, last string) (addresses []string, err error) {
	from, fromErr := netip.ParseAddr(first)
	to, toErr := netip.ParseAddr(last)
	switch {
	case fromErr != nil || toErr != nil:
		return nil, errors.New("both ends of a range must be IP addresses, with four numbers from 0 to 255")
	case to.Less(from):
		return nil, errBackwards
	}
	for address := from; address.IsValid() && !to.Less(address); address = address.Next() {
		if len(addresses) == MaxNodes {
			return nil, ErrTooManyHosts
		}
		addresses = append(addresses, address.String())
	}
	return addresses, nil
}
