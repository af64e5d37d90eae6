package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/vacate/vacate/internal/notice"
	"github.com/vacate/vacate/internal/policy"
	"github.com/vacate/vacate/internal/record"
)

// ErrStale means that the Node changed under a write, which must be decided again.
var ErrStale = errors.New("the Node has changed")

func readNode(n *corev1.Node) *policy.Node {
	node := &policy.Node{
		Name: n.Name, UID: string(n.UID), Version: n.ResourceVersion,
		Instance:     notice.InstanceOf(n.Spec.ProviderID),
		Zone:         n.Labels[corev1.LabelTopologyZone],
		InstanceType: n.Labels[corev1.LabelInstanceTypeStable],
		Boot:         fmt.Sprintf("%.64s", n.Status.NodeInfo.BootID),
		Cordoned:     n.Spec.Unschedulable,
		Ignored:      n.Labels[policy.IgnoreLabel] == "true",
		Protected:    n.Annotations[policy.DoNotDisruptAnnotation] == "true",
		Managed:      n.Labels["eks.amazonaws.com/nodegroup"]+n.Labels["karpenter.sh/nodepool"]+n.Labels["karpenter.sh/provisioner-name"] != "",
		Ready: slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
	if text, ok := n.Annotations[record.Annotation]; ok {
		var err error
		if node.Record, err = record.Parse(text); err != nil {
			node.Damage = &policy.Damage{Text: text[:min(len(text), record.MaxSize)], Reason: err.Error()}
		}
	}
	return node
}

// Write puts the record and the cordon on the Node in one request.
func (c *Cluster) Write(ctx context.Context, change *policy.Change) error {
	name := change.From.Name
	patch, err := patchFor(change)
	if err != nil {
		return fmt.Errorf("encoding the record of Node %s: %w", name, err)
	}
	t := turn{class: noting}
	if change.To.Cordoned != change.From.Cordoned || !change.Urgency.IsZero() {
		t = turn{cordoning, change.Urgency}
	}
	err = c.request(ctx, t, func(ctx context.Context) error {
		node, err := c.core.Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "vacate"})
		stale := apierrors.IsConflict(err)
		if stale {
			node, err = c.core.Nodes().Get(ctx, name, metav1.GetOptions{})
		}
		switch {
		case apierrors.IsNotFound(err), err == nil && string(node.UID) != change.From.UID:
			c.Nodes.remove(change.From.UID)
			return ErrStale
		case err != nil:
			return err
		}
		// The drain need not wait for the watch to bring the same news.
		c.Nodes.put(node, answered)
		if stale {
			return ErrStale
		}
		return nil
	})
	if errors.Is(err, ErrStale) {
		return err
	}
	if err != nil {
		err = fmt.Errorf("writing to Node %s: %w", name, err)
	}
	c.Nodes.board.Report("kubernetes writes", err)
	return err
}

type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool `json:"unschedulable,omitempty"`
	} `json:"spec,omitzero"`
}

func patchFor(change *policy.Change) ([]byte, error) {
	var p nodePatch
	p.Metadata.ResourceVersion = change.From.Version
	p.Metadata.Annotations = map[string]*string{record.Annotation: nil}
	if !change.To.Record.Empty() {
		text, err := change.To.Record.Text()
		if err != nil {
			return nil, err
		}
		p.Metadata.Annotations[record.Annotation] = &text
	}
	if damage := change.From.Damage; damage != nil {
		p.Metadata.Annotations[record.Unreadable] = &damage.Text
	}
	if change.To.Cordoned != change.From.Cordoned {
		p.Spec.Unschedulable = &change.To.Cordoned
	}
	return json.Marshal(p)
}
