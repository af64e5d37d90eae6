package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stub writes an ELF file that is only headers.
func stub(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	header := elf.Header64{Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	content := must(binary.Append(must(binary.Append(nil, binary.LittleEndian, header)), binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
	path := filepath.Join(t.TempDir(), "vacate")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func unpack(image v1.Image) map[string]file {
	files := map[string]file{}
	for r := tar.NewReader(mutate.Extract(image)); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = file{header.Name, header.Mode, must(io.ReadAll(r))}
	}
}

func TestEachPlatformPullsItsBinary(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	o := options{
		out: t.TempDir(), push: server.Listener.Addr().String() + "/vacate", tag: "v0.1.0",
		binaries: []string{stub(t, elf.EM_X86_64, elf.PT_LOAD), stub(t, elf.EM_AARCH64, elf.PT_LOAD)},
	}
	pushed := must(run(t.Context(), o))

	for i, arch := range []string{"amd64", "arm64"} {
		image := must(remote.Image(must(name.NewTag(o.push+":v0.1.0")), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
		if c := must(image.ConfigFile()); c.Architecture != arch || c.Config.User != "1000:1000" || !slices.Equal(c.Config.Entrypoint, []string{"/vacate"}) {
			t.Errorf("%s has the configuration %+v", arch, c)
		}
		files := unpack(image)
		if f := files["vacate"]; f.mode != 0o755 || !bytes.Equal(f.content, must(os.ReadFile(o.binaries[i]))) {
			t.Errorf("%s has the binary %v", arch, f)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"].content) {
			t.Errorf("%s has no certificate authorities", arch)
		}
	}

	if again := must(run(t.Context(), o)); again != pushed {
		t.Errorf("a second run gave %s, the first %s", again, pushed)
	}
	saved := must(layout.ImageIndexFromPath(o.out))
	if err := validate.Index(saved); err != nil {
		t.Error(err)
	}
	if listed := must(saved.IndexManifest()).Manifests; len(listed) != 1 || !strings.HasSuffix(pushed, "@"+listed[0].Digest.String()) {
		t.Errorf("the layout lists %v, want only %s", listed, pushed)
	}
}

func TestADynamicBinaryIsRefused(t *testing.T) {
	_, err := run(t.Context(), options{out: t.TempDir(), binaries: []string{stub(t, elf.EM_X86_64, elf.PT_INTERP)}})
	if err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=0") {
		t.Errorf("got %v, want advice on static linking", err)
	}
}
