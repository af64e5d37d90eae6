package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/smithy-go"
)

// Hold is a lifecycle hook's hold on one instance. It is named by the instance and never by the action's token,
// which could be that of any instance.
type Hold struct {
	Group, Hook, Instance string
}

// Hooks acts on holds. It is all that vacate changes in EC2 and Auto Scaling.
type Hooks interface {
	// Heartbeat restarts the hook's timeout.
	Heartbeat(context.Context, Hold) error
	// Complete lets the instance go on.
	Complete(context.Context, Hold) error
}

// Heartbeat restarts the hook's timeout.
func (a *Account) Heartbeat(ctx context.Context, h Hold) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	_, err := a.scaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &h.Group, LifecycleHookName: &h.Hook, InstanceId: &h.Instance,
	})
	return a.reportHold("sending a heartbeat to hook "+h.Hook, "autoscaling:RecordLifecycleActionHeartbeat", err)
}

// Complete answers CONTINUE, since ABANDON would skip the group's other hooks or kill a new instance.
func (a *Account) Complete(ctx context.Context, h Hold) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	_, err := a.scaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &h.Group, LifecycleHookName: &h.Hook, InstanceId: &h.Instance,
		LifecycleActionResult: aws.String("CONTINUE"),
	})
	return a.reportHold("completing hook "+h.Hook, "autoscaling:CompleteLifecycleAction", err)
}

func (a *Account) reportHold(doing, action string, err error) error {
	// Auto Scaling has no code of its own for an action, hook or group that is gone.
	if api, ok := errors.AsType[smithy.APIError](err); ok && api.ErrorCode() == "ValidationError" {
		a.board.Report(action, nil)
		return ErrNoAction
	}
	return a.report(doing, action, err)
}

// HookTimeout returns a hook's heartbeat timeout, as of at most a minute ago.
func (a *Account) HookTimeout(ctx context.Context, group, hook string) (time.Duration, error) {
	timeouts, err := a.timeouts.get(ctx, group)
	if err == nil && timeouts[hook] == 0 {
		err = fmt.Errorf("group %s has no hook %s", group, hook)
	}
	return timeouts[hook], err
}

func (a *Account) describeHooks(ctx context.Context, group string) (map[string]time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	out, err := a.scaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err := a.reportHold("reading the hooks of group "+group, "autoscaling:DescribeLifecycleHooks", err); err != nil {
		return nil, err
	}
	timeouts := map[string]time.Duration{}
	for _, h := range out.LifecycleHooks {
		timeouts[aws.ToString(h.LifecycleHookName)] = time.Duration(aws.ToInt32(h.HeartbeatTimeout)) * time.Second
	}
	return timeouts, nil
}

// InService reports whether an instance is serving in its group, as one back from a warm pool is.
func (a *Account) InService(ctx context.Context, id string) (bool, error) {
	return a.inService.Do(ctx, id)
}

func (a *Account) describeService(ctx context.Context, ids []string) (map[string]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	out, err := a.scaling.DescribeAutoScalingInstances(ctx, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: ids})
	if err := a.report("asking Auto Scaling about instances", "autoscaling:DescribeAutoScalingInstances", err); err != nil {
		return nil, err
	}
	serving := map[string]bool{}
	for _, in := range out.AutoScalingInstances {
		serving[aws.ToString(in.InstanceId)] = aws.ToString(in.LifecycleState) == "InService"
	}
	return serving, nil
}

// Untouched stands in for Hooks in a dry run.
type Untouched struct{}

// Heartbeat does nothing.
func (Untouched) Heartbeat(context.Context, Hold) error { return nil }

// Complete does nothing.
func (Untouched) Complete(context.Context, Hold) error { return nil }
