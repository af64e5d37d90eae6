package cloud

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/vacate/vacate/internal/notice"
)

type hook struct {
	timeout    time.Duration
	transition string
}

type membership struct {
	group     string
	inService bool
}

// HookTimeout returns a hook's heartbeat timeout, as of at most a minute ago.
func (a *Account) HookTimeout(ctx context.Context, group, name string) (time.Duration, error) {
	hooks, err := a.hooks.Get(ctx, group, a.describeHooks)
	if err == nil && hooks[name].timeout == 0 {
		err = fmt.Errorf("group %s has no hook %s", group, name)
	}
	return hooks[name].timeout, err
}

// InService reports whether an instance is serving in its group, as one back from a warm pool is.
func (a *Account) InService(ctx context.Context, id string) (bool, error) {
	m, err := a.places.Do(ctx, id)
	return m.inService, err
}

// TerminateHooks returns an instance's group and the names of its terminate hooks. An agent calls it, and may well
// have no credentials, which counts as ErrDenied.
func (a *Account) TerminateHooks(ctx context.Context, id string) (group string, names []string, err error) {
	if err := Verify(ctx, a.cfg); err != nil {
		return "", nil, fmt.Errorf("%w: %w", ErrDenied, err)
	}
	m, err := a.places.Do(ctx, id)
	if err != nil || m.group == "" {
		return "", nil, err
	}
	names, err = a.Hooks(ctx, m.group, notice.TerminateHook)
	return m.group, names, err
}

// Hooks returns the names of a group's hooks of a kind, as of at most a minute ago.
func (a *Account) Hooks(ctx context.Context, group string, kind notice.Kind) (names []string, err error) {
	hooks, err := a.hooks.Get(ctx, group, a.describeHooks)
	for name, h := range hooks {
		if h.transition == kind.Transition() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (a *Account) describeHooks(ctx context.Context, group string) (map[string]hook, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	out, err := a.scaling.DescribeLifecycleHooks(ctx, &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: &group})
	if err := a.reportHold("reading the hooks of group "+group, "autoscaling:DescribeLifecycleHooks", err); err != nil {
		return nil, err
	}
	hooks := map[string]hook{}
	for _, h := range out.LifecycleHooks {
		hooks[aws.ToString(h.LifecycleHookName)] = hook{
			timeout:    time.Duration(aws.ToInt32(h.HeartbeatTimeout)) * time.Second,
			transition: aws.ToString(h.LifecycleTransition),
		}
	}
	return hooks, nil
}

func (a *Account) describePlaces(ctx context.Context, ids []string) (map[string]membership, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	out, err := a.scaling.DescribeAutoScalingInstances(ctx, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: ids})
	if err := a.report("asking Auto Scaling about instances", "autoscaling:DescribeAutoScalingInstances", err); err != nil {
		return nil, err
	}
	places := map[string]membership{}
	for _, in := range out.AutoScalingInstances {
		places[aws.ToString(in.InstanceId)] = membership{aws.ToString(in.AutoScalingGroupName), aws.ToString(in.LifecycleState) == "InService"}
	}
	return places, nil
}
