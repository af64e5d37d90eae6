package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/core/policy"
	"github.com/vacate/vacate/internal/core/record"
)

// ReadWorkloads judges the shared lists by the Nodes as they are now, since a notice may have come for any of them.
func (x steps) ReadWorkloads(ctx context.Context, s policy.ReadWorkloads) (policy.Survey, policy.Result) {
	found, errs := make([]policy.Replicas, len(s.Workloads)), make([]error, len(s.Workloads))
	var reads sync.WaitGroup
	for i, w := range s.Workloads {
		reads.Go(func() {
			query := workloadQuery{w.Workload, w.Selector, x.Nodes.calledOff.Load()}
			found[i], errs[i] = x.surveys.workloads.Get(ctx, query, x.survey)
		})
	}
	reads.Wait()
	leaving, err := x.leaving(ctx)
	x.Nodes.board.Report("kubernetes workloads", errors.Join(append(errs, err)...))
	survey := policy.Survey{Workloads: map[record.Workload]policy.Replicas{}, Leaving: leaving}
	for i, w := range s.Workloads {
		if errs[i] == nil {
			survey.Workloads[w.Workload] = found[i]
		}
	}
	return survey, resultOf(time.Time{}, err)
}

// leaving has an agent list the cordoned Nodes, past the apiserver's cache. One list after its own cordon is enough for
// safety: of any two drains, the later knows of the earlier.
func (x steps) leaving(ctx context.Context) (policy.Leaving, error) {
	if !x.options.OwnNodeOnly {
		return x.Nodes.Leaving(), nil
	}
	nodes, _ := x.Nodes.Recorded()
	others, err := x.surveys.cordoned.Get(ctx, policy.LeavingAmong(nodes)[x.node.Name], x.listCordoned)
	return policy.LeavingAmong(append(nodes, others...)), err
}

func (c *Cluster) listCordoned(ctx context.Context, _ time.Time) (others []*policy.Node, err error) {
	err = c.request(ctx, turn{class: reading}, func(ctx context.Context) error {
		list, err := c.core.Nodes().List(ctx, metav1.ListOptions{FieldSelector: "spec.unschedulable=true"})
		if err != nil {
			return fmt.Errorf("listing the cordoned Nodes: %w", err)
		}
		for i := range list.Items {
			if n := ReadNode(&list.Items[i]); n.Name != c.options.Self.Node {
				others = append(others, &policy.Node{Name: n.Name, Ready: n.Ready, Record: n.Record})
			}
		}
		return nil
	})
	return others, err
}

func (c *Cluster) survey(ctx context.Context, q workloadQuery) (found policy.Replicas, err error) {
	if q.Kind == record.Deployment {
		if found.Deployment, q.selector, err = c.getDeployment(ctx, q); err != nil {
			return found, fmt.Errorf("reading %s: %w", q.Workload, err)
		}
	}
	sample := &corev1.Pod{}
	list, err := listKept(ctx, c, q.Namespace, metav1.ListOptions{LabelSelector: q.selector},
		func(p *corev1.Pod) (policy.Replica, bool) {
			if workloadOf(p) != q.Workload {
				return policy.Replica{}, false
			}
			sample = p
			return c.readReplica(p), true
		})
	if err != nil {
		return found, fmt.Errorf("listing the pods of %s: %w", q.Workload, err)
	}
	found.At, found.Pods, found.Labels = list.sent, list.pods, sample.Labels
	// Where one pod is all that it needs anyway, a PDB matters only if a replacement can land beside it.
	d, set := found.Deployment, q.Kind == record.StatefulSet
	if (d != nil && d.Replicas-d.MaxUnavailable > 1) || (set && len(found.Pods) > 1) || ignoresCordon(sample) {
		pdbs, _ := c.surveys.pdbs.Get(ctx, q.Namespace, c.listPDBs) // Without them, its maxUnavailable holds too.
		found.Budgeted = len(pdbs.Of(q.Namespace, sample.Labels)) > 0
	}
	return found, nil
}

// getDeployment also returns the selector, which finds released pods and those of a rollout too. Without the right to
// read it, a Deployment is treated like a workload of any other kind.
func (c *Cluster) getDeployment(ctx context.Context, q workloadQuery) (read *policy.Deployment, _ string, err error) {
	err = c.request(ctx, turn{class: reading}, func(ctx context.Context) error {
		switch d, err := c.apps.Deployments(q.Namespace).Get(ctx, q.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			read = &policy.Deployment{}
		case err == nil:
			read, q.selector = readDeployment(d), metav1.FormatLabelSelector(d.Spec.Selector)
		case !apierrors.IsForbidden(err):
			return err
		}
		return nil
	})
	return read, q.selector, err
}

func (c *Cluster) listPDBs(ctx context.Context, namespace string) (index PDBIndex, err error) {
	err = c.request(ctx, turn{class: reading}, func(ctx context.Context) error {
		list, err := c.pdbs.PodDisruptionBudgets(namespace).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err == nil {
			index = IndexPDBs(list.Items)
		}
		return err
	})
	return index, err
}
