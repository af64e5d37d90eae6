// Package moto gives a test an AWS account of moto's, which is someone else's reading of AWS's protocols.
package moto

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/vacate/vacate/internal/sandbox/process"
	"github.com/vacate/vacate/internal/sandbox/toolchain/need"
)

// Account is the id of moto's account.
const Account = "123456789012"

// Start runs moto on loopback until the test ends, and returns its URL.
func Start(tb testing.TB) string {
	tb.Helper()
	path := need.Moto(tb)
	ports, err := process.FreePorts(tb.Context(), 1)
	if err != nil {
		tb.Fatal(err)
	}
	address := fmt.Sprint("127.0.0.1:", ports[0])
	p, err := process.Start(process.Command{
		Path: path, Args: []string{"-H", "127.0.0.1", "-p", strconv.Itoa(ports[0])},
		Env: Env("http://"+address, "us-east-1"), Log: filepath.Join(tb.TempDir(), "moto.log"),
	})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(p.Kill)
	// moto loads its code on the first call, which on a busy machine takes longer than a command waits for its account.
	client := sts.New(sts.Options{Region: "us-east-1", BaseEndpoint: new("http://" + address), RetryMaxAttempts: 1, Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", "")})
	if err := wait.PollUntilContextTimeout(tb.Context(), 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.GetCallerIdentity(ctx, nil)
		return err == nil, nil
	}); err != nil {
		tb.Fatalf("waiting for moto: %v", err)
	}
	return "http://" + address
}

// Env is a whole environment in which AWS's clients reach only the endpoint.
func Env(endpoint, region string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + endpoint,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}
