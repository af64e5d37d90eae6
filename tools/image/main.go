// Command image packs static binaries into a container image. It needs neither a container engine nor a base image.
// It is a module of its own to keep its dependencies out of vacate's.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

type options struct {
	out, push, tag, version string
	binaries                []string
}

func main() {
	var o options
	flag.StringVar(&o.out, "out", "", "the `directory` for the OCI layout")
	flag.StringVar(&o.push, "push", "", "also push to this `registry/repository[:tag]`")
	flag.StringVar(&o.tag, "tag", "latest", "the `tag`, unless -push has one")
	flag.StringVar(&o.version, "version", "", "the `version` for the image's label")
	flag.Parse()
	o.binaries = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	result, err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Println(result)
}

// run returns where the image is, with its digest.
func run(ctx context.Context, o options) (string, error) {
	if o.out == "" || len(o.binaries) == 0 {
		return "", errors.New("give -out, and one Linux binary for each architecture")
	}
	index, err := pack(o.binaries, o.version)
	if err != nil {
		return "", err
	}
	digest, err := index.Digest()
	if err != nil {
		return "", err
	}
	if err := save(index, o.out, o.tag); err != nil {
		return "", fmt.Errorf("writing %s: %w", o.out, err)
	}
	if o.push == "" {
		return fmt.Sprintf("%s:%s@%s", o.out, o.tag, digest), nil
	}
	// Without a registry, the image would go to a public one that nobody chose.
	target, err := name.NewTag(o.push, name.WithDefaultRegistry(""), name.WithDefaultTag(o.tag))
	if err != nil || target.RegistryStr() == "" {
		return "", fmt.Errorf("cannot push to %q: write it as registry/repository or registry/repository:tag", o.push)
	}
	if err := remote.WriteIndex(target, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("pushing to %s: %w", target.Name(), err)
	}
	return fmt.Sprintf("%s@%s", target.Name(), digest), nil
}

// save nests the index, so that other tools see one tagged image with several platforms.
func save(index v1.ImageIndex, dir, tag string) error {
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": tag}))
}
