package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/athanor/athanor/internal/cli"
	"github.com/athanor/athanor/internal/mlnflags"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/query"
)

// server answers requests, one line for each.
type server struct {
	mln     *model.MLN
	session *query.Session
	// limit is the time for each request, if it is positive.
	limit     time.Duration
	onStep    func(task string, done, total int)
	spellings *strings.Replacer
}

// notServed lists the flags that say what one run asks or writes.
var notServed = strings.Fields("r format smoothing outputNetwork m a why logZ samples")

func (s *settings) serve(ctx context.Context, env *cli.Env, options query.Options) error {
	if i := slices.IndexFunc(notServed, env.Given); i >= 0 {
		return fmt.Errorf("-%s does not go with -serve, where each request says what it asks, and is answered on standard output", notServed[i])
	}
	m, err := model.Load(ctx, s.load)
	if err != nil {
		return err
	}
	v, err := newServer(ctx, m, options)
	if err != nil {
		return err
	}
	v.limit = cli.Seconds(s.seconds)
	// A read from standard input cannot be cancelled, so it is left behind.
	done := make(chan error, 1)
	go func() { done <- v.run(ctx, os.Stdin, env.Stdout) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func newServer(ctx context.Context, m *model.Model, options query.Options) (*server, error) {
	spellings := maps.Clone(mlnflags.Spellings)
	maps.Copy(spellings, map[string]string{
		"Request.Given": `evidence in "given" or "without"`, "Request.Why": `"why"`, "Options.Why": `"why"`,
		"Options.LogZ": `"log_z"`, "Options.Samples": `"samples"`, "Model.Queries": `"query"`,
	})
	session, err := query.NewSession(ctx, m, options)
	return &server{mln: m.MLN, session: session, onStep: options.Log.OnStep, spellings: cli.Respeller(spellings)}, err
}

// run serves until the input ends.
func (v *server) run(ctx context.Context, input io.Reader, output io.Writer) error {
	for in := bufio.NewReader(input); ; {
		line, err := readLine(in)
		var reply []byte
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			reply, err = v.answer(ctx, line)
		case !errors.Is(err, errTooLong):
			return fmt.Errorf("cannot read a request: %w", err)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			reply, err = encode(remarks{Error: v.spellings.Replace(err.Error())})
		}
		if err == nil {
			_, err = output.Write(reply)
		}
		if err != nil {
			return err
		}
	}
}

// remarks is what a reply may hold beside a result.
type remarks struct {
	Error    string             `json:"error,omitempty"`
	Why      *query.Explanation `json:"why,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
}

func (v *server) answer(ctx context.Context, line []byte) ([]byte, error) {
	var m message
	if err := m.decode(line); err != nil {
		return nil, err
	}
	request, err := m.request(v.mln)
	if err != nil {
		return nil, err
	}
	var more remarks
	var warning sync.Mutex
	request.Log = progress.Log{OnStep: v.onStep, OnWarning: func(text string) {
		warning.Lock()
		defer warning.Unlock()
		more.Warnings = append(more.Warnings, v.spellings.Replace(text))
	}}
	if v.limit > 0 {
		request.Deadline = time.Now().Add(v.limit)
	}
	result, err := v.session.Do(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case result == nil && m.queries != nil:
		return []byte(`{"answers":[]}` + "\n"), nil
	case result == nil:
		return encode(more)
	}
	if text := result.Warning(); text != "" {
		request.Log.Warnf("%s", text)
	}
	more.Why = result.Explanation
	return joined(result, more)
}

func encode(r remarks) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(r)
	return line.Bytes(), err
}

// joined returns one object with the keys of a result and of some remarks.
func joined(result *query.Result, more remarks) ([]byte, error) {
	var line bytes.Buffer
	if err := query.WriteJSON(&line, result); err != nil || more.Why == nil && more.Warnings == nil {
		return line.Bytes(), err
	}
	rest, err := encode(more)
	if err != nil {
		return nil, err
	}
	return slices.Concat(bytes.TrimSuffix(line.Bytes(), []byte("}\n")), []byte(","), rest[1:]), nil
}
