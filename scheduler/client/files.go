package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/sluice/sluice/blockstore"
	"github.com/sluice/sluice/scheduler/protocol"
)

// A Pack makes the files of one message. The first small ones travel in it, and
// the rest are stored in the job's directory. It is not safe for concurrent use.
type Pack struct {
	client *Client
	dir    string
	room   int64 // in the message
	stored bool
}

// Pack starts the files of a job's submission or outcome.
func (c *Client) Pack(id string) *Pack {
	return &Pack{client: c, dir: path.Join(protocol.JobsDir(c.fs.User()), id), room: protocol.MaxInline}
}

// Bytes adds a file with the given content.
func (p *Pack) Bytes(ctx context.Context, name string, content []byte) (*protocol.File, error) {
	return p.add(ctx, name, bytes.NewReader(content), int64(len(content)))
}

// AddAll adds copies of files, which containers may execute.
func (p *Pack) AddAll(ctx context.Context, files []SideFile) (packed []*protocol.File, err error) {
	packed = make([]*protocol.File, len(files))
	for i, file := range files {
		if packed[i], err = p.addCopy(ctx, file); err != nil {
			return nil, err
		}
	}
	return packed, nil
}

func (p *Pack) addCopy(ctx context.Context, file SideFile) (*protocol.File, error) {
	source, err := file.From.FS.Open(ctx, file.From.Name)
	if err != nil {
		return nil, err
	}
	defer source.Close() //nolint:errcheck // it was only read
	packed, err := p.add(ctx, file.Name, source, file.Size)
	if err != nil {
		return nil, fmt.Errorf("send %s to the cluster: %w", file.From, err)
	}
	packed.Executable = true
	return packed, nil
}

func (p *Pack) add(ctx context.Context, name string, source io.Reader, size int64) (_ *protocol.File, err error) {
	file := &protocol.File{Name: name, Size: size}
	if size <= p.room {
		p.room -= size
		file.Content = make([]byte, size)
		_, err = io.ReadFull(source, file.Content)
		return file, err
	}
	if !p.stored {
		// Only the job's own directory is private: the home above it may be new too.
		if err := p.client.fs.MkdirAll(ctx, path.Dir(p.dir), 0o755); err != nil {
			return nil, err
		}
		p.stored = true
		if err := p.client.fs.MkdirAll(ctx, p.dir, 0o700); err != nil {
			return nil, err
		}
	}
	file.Path = path.Join(p.dir, rand.Text())
	const replication = 2 // outlives a node, and the job waits for each copy
	w, err := p.client.fs.Create(ctx, file.Path, blockstore.CreateOptions{NeedParent: true, Mode: 0o600, Replication: replication})
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	if file.Size, err = w.ReadFrom(source); err != nil {
		return nil, err
	}
	return file, w.Close()
}

// Submit is [Client.Submit] for the job of these files, which it removes if the
// job is refused.
func (p *Pack) Submit(ctx context.Context, job *protocol.Submission) error {
	_, err := p.client.Submit(ctx, job)
	if errors.Is(err, blockstore.ErrUnreachable) {
		return unknownOutcome(job.Id, err)
	} else if err != nil {
		p.Discard(ctx)
	}
	return err
}

// Discard removes what was stored for a job that was not submitted after all.
func (p *Pack) Discard(ctx context.Context) {
	if p.stored {
		patient, cancel := outlasting(ctx)
		defer cancel()
		_ = p.client.fs.RemoveAll(patient, p.dir) // the ResourceManager sweeps what is left
	}
}

// CopyFile writes the content of a packed file to w.
func CopyFile(ctx context.Context, fs *blockstore.Client, file *protocol.File, w io.Writer) error {
	if file.GetPath() == "" {
		_, err := w.Write(file.GetContent())
		return err
	}
	source, err := fs.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer source.Close() //nolint:errcheck // it was only read
	if source.Size() != file.Size {
		return fmt.Errorf("%s has %d bytes instead of %d; submit the job again", file.Path, source.Size(), file.Size)
	}
	_, err = source.WriteTo(w)
	return err
}

// ReadFile returns the content of a packed file.
func ReadFile(ctx context.Context, fs *blockstore.Client, file *protocol.File) ([]byte, error) {
	var content bytes.Buffer
	err := CopyFile(ctx, fs, file, &content)
	return content.Bytes(), err
}
