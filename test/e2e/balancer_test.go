package e2e

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/vacate/vacate/internal/sandbox/awssim"
	"github.com/vacate/vacate/internal/sandbox/world"
)

// firstCordoned returns the Node as the write that cordoned it, after a version, left it.
func (e *env) firstCordoned(n node, after string) *corev1.Node {
	watch, err := e.Client.CoreV1().Nodes().Watch(e.Context(), metav1.ListOptions{
		FieldSelector: "metadata.name=" + n.name, ResourceVersion: after, TimeoutSeconds: new(int64(patience.Seconds())),
	})
	e.ok(err)
	defer watch.Stop()
	for event := range watch.ResultChan() {
		if got, ok := event.Object.(*corev1.Node); ok && got.Spec.Unschedulable {
			return got
		}
	}
	e.Fatalf("%s was not cordoned", n.name)
	return nil
}

// The test plays the load balancer's controller, which deregisters a Node that has the label.
func targetsDrainFirst(e *env) {
	n := e.nodeLike(world.Node{Instance: e.group(awssim.Hook{Name: ourHook})}, "web")
	e.ok(e.AWS.AddTargetGroup(awssim.TargetGroup{Name: e.ns, Delay: 3 * time.Second}, n.id, e.node().id))
	version := e.getNode(n).ResourceVersion
	e.scaledIn(n.id, "recorded", ourHook)
	if labels := e.firstCordoned(n, version).Labels; labels[corev1.LabelNodeExcludeBalancers] != "vacate" {
		e.Errorf("the cordon came without the label: %v", labels)
	}
	e.drained(n, "web")
	e.stays("the hook to wait for the target", func() bool { return e.AWS.Action(n.id, ourHook).Outcome == awssim.Waiting })

	drained := e.AWS.Deregister(n.id)
	if answered := e.answered(n.id, ourHook); answered.Before(drained) {
		e.Errorf("the hook was answered %s before the target had drained", drained.Sub(answered))
	}
}
