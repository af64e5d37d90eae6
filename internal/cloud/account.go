package cloud

import (
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/vacate/vacate/internal/batch"
	"github.com/vacate/vacate/internal/health"
	"github.com/vacate/vacate/internal/policy"
)

// linger keeps a storm's batches under EC2's refill rate of 20 describes a second.
const linger = 100 * time.Millisecond

// Account asks EC2 and Auto Scaling about instances. It needs Run to be running.
type Account struct {
	cfg     aws.Config
	ec2     *ec2.Client
	scaling *autoscaling.Client
	board   *health.Board

	instances *batch.Batcher[string, policy.Instance]
	places    *batch.Batcher[string, membership]
	members   *memo[[]string]
	hooks     *memo[map[string]hook]
}

// NewAccount returns an Account that reports each IAM action's health to the board.
func NewAccount(cfg aws.Config, board *health.Board) *Account {
	a := &Account{cfg: cfg, ec2: ec2.NewFromConfig(cfg), scaling: autoscaling.NewFromConfig(cfg), board: board}
	a.instances = batch.New(200, linger, a.describeInstances)
	a.places = batch.New(50, linger, a.describePlaces)
	a.members = newMemo(a.describeMembers)
	a.hooks = newMemo(a.describeHooks)
	return a
}

// Run serves batched lookups until ctx ends.
func (a *Account) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { a.instances.Run(ctx) })
	wg.Go(func() { a.places.Run(ctx) })
	wg.Wait()
}

func (a *Account) report(doing, action string, err error) error {
	err = Explain(doing, action, err)
	a.board.Report(action, err)
	return err
}
