package terraform

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/vacate/vacate/internal/infra/doctor"
	"github.com/vacate/vacate/internal/infra/doctor/partial"
)

// locate leaves the account and the region open unless the whole file agrees on them.
func (r *reader) locate(account, region string) {
	r.regions["aws"] = cmp.Or(r.regions["aws"], region)
	accounts, regions := map[string]bool{}, map[string]bool{}
	for _, me := range r.all["data.aws_caller_identity"] {
		accounts[me.text("account_id")] = true
		if me.ref == doctor.Identity {
			r.Identified = append(r.Identified, me.scope.address)
		}
	}
	for _, res := range slices.Concat(r.all[queueType], r.all[ruleType]) {
		if parts := arnParts(res); parts != nil {
			accounts[parts[4]] = true
		}
		regions[cmp.Or(r.statedRegion(res), partial.Unknown(res.Provider))] = true
	}
	agreed := func(values map[string]bool) string {
		if all := slices.Collect(maps.Keys(values)); len(all) == 1 && partial.Known(all[0]) {
			return all[0]
		}
		return ""
	}
	r.Account, r.Region = cmp.Or(agreed(accounts), account, partial.Account), partial.Region
	if r.spans = len(regions) > 1; !r.spans {
		r.Region = cmp.Or(agreed(regions), region, partial.Region)
	}
	if !partial.Known(r.Account + r.Region) {
		r.Notes = append(r.Notes, doctor.Assumed)
	}
}

func arnParts(res *resource) []string {
	if parts := strings.Split(res.text("arn"), ":"); len(parts) > 5 && parts[0] == "arn" {
		return parts
	}
	return nil
}

// statedRegion may be empty. Only from version 6 of the provider on does each resource have a region of its own.
func (r *reader) statedRegion(res *resource) string {
	stated := []string{res.text("region"), r.regions[res.Provider]}
	// A target's arn is that of what it sends to.
	if parts := arnParts(res); parts != nil && res.Type != targetType {
		stated = append(stated, parts[3])
	}
	return cmp.Or(slices.DeleteFunc(stated, func(s string) bool { return !partial.Known(s) })...)
}

func (r *reader) region(res *resource) string {
	return cmp.Or(r.statedRegion(res), r.regionBy(res.Provider))
}

// regionBy keeps two providers' resources of one name apart, even if neither's region is known.
func (r *reader) regionBy(provider string) string {
	if region := r.regions[provider]; region != "" && partial.Known(region) {
		return region
	} else if r.spans {
		return partial.Unknown(strings.ReplaceAll(provider, ":", "."))
	}
	return r.Region
}

func (r *reader) place(res *resource) doctor.Model {
	return doctor.Model{Region: r.region(res), Account: r.Account}
}
