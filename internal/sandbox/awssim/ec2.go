package awssim

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxFilterValues = 200
	// terminatedLinger is how long EC2 goes on describing a terminated instance.
	terminatedLinger = time.Hour
)

func (s *Sim) serveEC2(c call) ([]byte, *refusal) {
	if c.operation != "DescribeInstances" {
		return nil, unsupported(c)
	}
	ids := c.list("InstanceId")
	paged := c.form.Has("MaxResults")
	bucket := s.describes
	if len(ids) == 0 && !paged && !c.form.Has("Filter.1.Name") {
		bucket = s.unfilteredDescribes
	}
	if !bucket.Allow() {
		return nil, throttled(c)
	}
	filters, refused := readFilters(c)
	if refused != nil {
		return nil, refused
	}
	limit := len(s.instances)
	if paged {
		if len(ids) > 0 {
			return nil, badRequest("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
		}
		var err error
		if limit, err = strconv.Atoi(c.form.Get("MaxResults")); err != nil || limit < 5 || limit > 1000 {
			return nil, badRequest("InvalidParameterValue", "Value for parameter maxResults is invalid. Expecting a value between 5 and 1000.")
		}
	}
	if refused := s.checkIDs(ids); refused != nil {
		return nil, refused
	}
	if len(ids) == 0 {
		ids = slices.Collect(maps.Keys(s.instances))
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		in := s.instances[id]
		return !in.described() || slices.ContainsFunc(filters, func(f filter) bool { return !f(in) })
	})
	var out struct {
		XMLName      xml.Name      `xml:"DescribeInstancesResponse"`
		Reservations []reservation `xml:"reservationSet>item"`
		NextToken    string        `xml:"nextToken,omitempty"`
	}
	ids, out.NextToken = page(ids, c.form.Get("NextToken"), limit)
	for _, id := range ids {
		out.Reservations = append(out.Reservations, s.instances[id].reservation(s.opts.Skew))
	}
	return toXML(out), nil
}

// page cuts one page out of ids. A token is the id that its page starts at.
func page(ids []string, token string, limit int) (found []string, next string) {
	slices.Sort(ids)
	ids = slices.Compact(ids)
	start, _ := slices.BinarySearch(ids, token)
	if ids = ids[start:]; len(ids) > limit {
		return ids[:limit], ids[limit]
	}
	return ids, ""
}

func (in *instance) described() bool {
	return in.State != Terminated || time.Since(in.since) < terminatedLinger
}

// checkIDs fails the whole call for one bad id.
func (s *Sim) checkIDs(ids []string) *refusal {
	for _, id := range ids {
		if in, ok := s.instances[id]; ok && in.described() {
			continue
		}
		digits, ok := strings.CutPrefix(id, "i-")
		if !ok || (len(digits) != 8 && len(digits) != 17) || strings.Trim(digits, "0123456789abcdef") != "" {
			return badRequest("InvalidInstanceID.Malformed", fmt.Sprintf("Invalid id: %q", id))
		}
		return badRequest("InvalidInstanceID.NotFound", fmt.Sprintf("The instance ID '%s' does not exist", id))
	}
	return nil
}

type filter func(*instance) bool

func readFilters(c call) ([]filter, *refusal) {
	var filters []filter
	for total := 0; ; {
		prefix := fmt.Sprintf("Filter.%d", len(filters)+1)
		name, values := c.form.Get(prefix+".Name"), c.list(prefix+".Value")
		if name == "" {
			return filters, nil
		}
		if total += len(values); total > maxFilterValues {
			return nil, badRequest("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
		}
		f := newFilter(name, values)
		if f == nil {
			return nil, badRequest("InvalidParameterValue", fmt.Sprintf("The filter '%s' is invalid", name))
		}
		filters = append(filters, f)
	}
}

func newFilter(name string, values []string) filter {
	matches := func(v string) bool { return matchesAny(values, v) }
	if !strings.ContainsAny(strings.Join(values, ""), "*?") {
		// Matching patterns is too slow for 200 ids against thousands of instances.
		matches = func(v string) bool { return slices.Contains(values, v) }
	}
	if key, ok := strings.CutPrefix(name, "tag:"); ok {
		return func(in *instance) bool {
			value, ok := in.Tags[key]
			return ok && matches(value)
		}
	}
	switch name {
	case "instance-id":
		return func(in *instance) bool { return matches(in.ID) }
	case "instance-state-name":
		return func(in *instance) bool { return matches(string(in.State)) }
	case "tag-key":
		return func(in *instance) bool { return slices.ContainsFunc(slices.Collect(maps.Keys(in.Tags)), matches) }
	}
	return nil
}

// reservation holds one instance, as it does when each was launched alone.
type reservation struct {
	ID       string `xml:"reservationId"`
	Owner    string `xml:"ownerId"`
	Instance struct {
		ID         string `xml:"instanceId"`
		StateCode  int    `xml:"instanceState>code"`
		State      State  `xml:"instanceState>name"`
		DNSName    string `xml:"privateDnsName"`
		IP         string `xml:"privateIpAddress,omitempty"`
		Type       string `xml:"instanceType"`
		LaunchTime string `xml:"launchTime"`
		Zone       string `xml:"placement>availabilityZone"`
		Lifecycle  string `xml:"instanceLifecycle,omitempty"`
		Tags       []tag  `xml:"tagSet>item"`
		HopLimit   int    `xml:"metadataOptions>httpPutResponseHopLimit"`
		Tokens     string `xml:"metadataOptions>httpTokens"`
		Endpoint   string `xml:"metadataOptions>httpEndpoint"`
	} `xml:"instancesSet>item"`
}

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func (in *instance) reservation(skew time.Duration) reservation {
	r := reservation{ID: "r" + strings.TrimPrefix(in.ID, "i"), Owner: Account}
	out := &r.Instance
	out.ID, out.State, out.Type, out.Zone = in.ID, in.State, in.Type, in.Zone
	out.StateCode = 16 * slices.Index([]State{Pending, Running, ShuttingDown, Terminated, Stopping, Stopped}, in.State)
	out.LaunchTime = in.LaunchTime.Add(skew).UTC().Truncate(time.Second).Format(millisLayout)
	if in.State != Terminated {
		out.DNSName, out.IP = in.PrivateDNSName, in.PrivateIP
	}
	if in.Spot {
		out.Lifecycle = "spot"
	}
	out.Tags, out.HopLimit = tagList(in.Tags), in.HopLimit
	out.Tokens = map[bool]string{false: "optional", true: "required"}[in.TokensRequired]
	out.Endpoint = map[bool]string{false: "enabled", true: "disabled"}[in.MetadataOff]
	return r
}

func tagList(tags map[string]string) []tag {
	var list []tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, tag{key, tags[key]})
	}
	return list
}
