package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/record"
	"github.com/vacate/vacate/internal/lib/batch"
)

const (
	// surveyLife is a little below the pace at which a drain asks, so that it never gets its own last answer.
	surveyLife = 900 * time.Millisecond
	// In a storm, lists are made less often: at most 50 a second of each kind, with 2,000 pods in all.
	listCost, podCost = 20 * time.Millisecond, 500 * time.Microsecond
	// settledLife is for what seldom changes during a drain.
	settledLife = 30 * time.Second
)

// surveys are the lists that all drains share.
type surveys struct {
	workloads     batch.Memo[workloadQuery, policy.Replicas]
	pdbs          batch.Memo[string, PDBIndex]
	placeholders  batch.Memo[string, podList[placeholder]]
	unschedulable batch.Memo[struct{}, podList[policy.Pod]]
	// cordoned is for an agent, and is by when its own drain began.
	cordoned batch.Memo[time.Time, []*policy.Node]
	owner    batch.Memo[struct{}, []metav1.OwnerReference]
}

type workloadQuery struct {
	record.Workload
	selector string
	// calledOff ends the sharing of a list from before a drain was called off, where the pods that it evicted would
	// seem to stay.
	calledOff int64
}

func (s *surveys) setUp() {
	s.workloads.Life, s.placeholders.Life, s.unschedulable.Life = surveyLife, surveyLife, surveyLife
	s.pdbs.Life, s.cordoned.Life, s.owner.Life = 5*time.Second, settledLife, settledLife
	s.workloads.Cost = func(r policy.Replicas) time.Duration { return costOf(len(r.Pods)) }
	s.placeholders.Cost = func(l podList[placeholder]) time.Duration { return costOf(len(l.pods)) }
	s.unschedulable.Cost = func(l podList[policy.Pod]) time.Duration { return costOf(len(l.pods)) }
}

func costOf(pods int) time.Duration { return listCost + time.Duration(pods)*podCost }

// A podList is what is kept of some pods.
type podList[T any] struct {
	sent time.Time
	pods []T
}

// listKept asks the apiserver's cache, and keeps what keep returns true for.
func listKept[T any](
	ctx context.Context, c *Cluster, namespace string, o metav1.ListOptions, keep func(*corev1.Pod) (T, bool),
) (found podList[T], err error) {
	o.ResourceVersion = "0"
	err = c.request(ctx, turn{class: reading}, func(ctx context.Context) error {
		found.sent = c.options.Clock.Now()
		list, err := c.core.Pods(namespace).List(ctx, o)
		for i := 0; err == nil && i < len(list.Items); i++ {
			if kept, ok := keep(&list.Items[i]); ok {
				found.pods = append(found.pods, kept)
			}
		}
		return err
	})
	return found, err
}
