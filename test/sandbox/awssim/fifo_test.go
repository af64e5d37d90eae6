package awssim_test

import (
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/vacate/vacate/test/sandbox/awssim"
)

func TestAMessageInFlightBlocksItsGroupOnly(t *testing.T) {
	simulate(t, func(t *testing.T, a *account) {
		a.url = new(a.CreateQueue(awssim.QueueSpec{Name: "q.fifo", ContentDedup: true}).URL())
		send := func(group, body string) {
			must(a.sqs.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: a.url, MessageBody: &body, MessageGroupId: &group}))
		}
		var handles []*string
		receive := func() (bodies string) {
			handles = nil
			for _, m := range a.receive(20) {
				bodies, handles = bodies+*m.Body, append(handles, m.ReceiptHandle)
			}
			return bodies
		}
		start := time.Now()
		send("x", "a")
		equal(t, "first", receive(), "a")
		pass(15 * time.Second)
		send("x", "b")
		send("y", "c")
		equal(t, "while a is in flight", receive(), "c")
		equal(t, "once it shows again", receive(), "ab")
		equal(t, "after", time.Since(start), 30*time.Second)

		send("x", "d")
		var deletes sync.WaitGroup
		defer deletes.Wait()
		for i, handle := range handles {
			deletes.Go(func() {
				time.Sleep(time.Duration(i+1) * time.Second)
				must(a.sqs.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: a.url, ReceiptHandle: handle}))
			})
		}
		equal(t, "once both are deleted", receive(), "d")
		equal(t, "after", time.Since(start), 32*time.Second)
	})
}
