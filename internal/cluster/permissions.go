package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Permission is one verb on one kind of resource.
type Permission struct {
	Verb, Group, Resource, Subresource, Namespace, Name string
}

func (p Permission) String() string {
	text := p.Verb + " " + strings.TrimSuffix(p.Resource+"/"+p.Subresource+p.Name, "/")
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}

// Check returns an error that lists the permissions that are missing. Found out during a drain, it would be too late.
func (c *Cluster) Check(ctx context.Context, needed []Permission) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	missing := make([]string, len(needed))
	var reviews errgroup.Group
	for i, p := range needed {
		reviews.Go(func() error {
			review, err := c.reviews.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: p.Verb, Group: p.Group, Resource: p.Resource, Subresource: p.Subresource, Namespace: p.Namespace, Name: p.Name,
				}},
			}, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				missing[i] = p.String()
			}
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return Unusable(c.host, err)
	}
	if missing = slices.DeleteFunc(missing, func(s string) bool { return s == "" }); len(missing) > 0 {
		return fmt.Errorf("missing Kubernetes permissions: grant %s", strings.Join(missing, ", "))
	}
	return nil
}
