package http

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/flowfile"
)

const (
	// leastWait stands in for a max_wait of 0, since an expired context would not get even a free place.
	leastWait = 20 * time.Millisecond
	// answerTimeout starts when the answer is ready, so no wait for the engine counts against it.
	answerTimeout = 10 * time.Second
	// maxDiscard bounds how much of a refused body is read and thrown away.
	maxDiscard = 1 << 30
)

// receiver serves a running endpoint's requests.
type receiver struct {
	*endpoint
	running     context.Context
	intake      component.Intake
	connections *connections
}

// refusal is an answer other than success.
type refusal struct {
	status int
	reason string
}

var (
	unauthorized = &refusal{http.StatusUnauthorized, "the bearer token is missing or wrong"}
	busy         = &refusal{http.StatusServiceUnavailable, "the flow is paused, or has no room for more messages now; send this one again later"}
	stopping     = &refusal{http.StatusServiceUnavailable, "the flow is stopping; send this message again later"}
	notStored    = &refusal{http.StatusServiceUnavailable, "the message could not be stored; send it again later"}
)

func (rc *receiver) authorized(r *http.Request) bool {
	if rc.token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Comparing digests hides the token's length too.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(rc.token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// submit finds a request a place, and then reads its body into the message that prepare gives.
func (rc *receiver) submit(w http.ResponseWriter, r *http.Request, prepare func(body flowfile.Content) component.Message) *refusal {
	if r.ContentLength > rc.maxBodySize {
		return rc.tooLarge()
	}
	place, refused := rc.reserve()
	if refused != nil {
		return refused
	}
	defer place.Release()
	body, refused := rc.readBody(w, r)
	if refused != nil {
		return refused
	}
	message := prepare(body)
	rc.lineage.Continue(&message, r.Header.Get)
	return refusalOf(place.Submit(message))
}

// refusalOf returns the answer to a message that the engine did not take or settle.
func refusalOf(err error) *refusal {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, component.ErrStopped):
		return stopping
	}
	return notStored
}

func (rc *receiver) reserve() (component.Place, *refusal) {
	if rc.running.Err() != nil {
		return nil, stopping
	}
	ctx := &lateTimeout{Context: rc.running, timeout: max(rc.maxWait, leastWait)}
	defer ctx.stop()
	place, err := rc.intake.Reserve(ctx)
	switch {
	case err == nil:
		return place, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, busy
	}
	return nil, stopping
}

func gzipped(r *http.Request) bool {
	encoding := r.Header.Get("Content-Encoding")
	return strings.EqualFold(encoding, "gzip") || strings.EqualFold(encoding, "x-gzip")
}

func (rc *receiver) readBody(w http.ResponseWriter, r *http.Request) (flowfile.Content, *refusal) {
	rc.limitRead(w)
	if r.Header.Get("Expect") != "" {
		limitWrite(w) // the first read writes "100 Continue"
	}
	body := newBoundedReader(r.Body, rc.maxBodySize)
	if gzipped(r) && r.ContentLength != 0 {
		decoded, err := gzip.NewReader(body)
		if err != nil {
			return flowfile.Content{}, rc.unreadable(err)
		}
		body = newBoundedReader(decoded, rc.maxBodySize)
	}
	content, err := rc.intake.NewContent(body)
	switch {
	case body.fault != nil:
		return content, rc.unreadable(body.fault)
	case err != nil:
		rc.env.Log.Error("cannot store a request's body", "error", err)
		return content, notStored
	}
	return content, nil
}

func (rc *receiver) unreadable(err error) *refusal {
	switch {
	case errors.Is(err, errTooLarge):
		return rc.tooLarge()
	case !errors.Is(err, os.ErrDeadlineExceeded):
		return &refusal{http.StatusBadRequest, "cannot read the body: " + err.Error()}
	case rc.running.Err() != nil:
		return stopping
	}
	return &refusal{http.StatusRequestTimeout, fmt.Sprintf("the body did not arrive within read_timeout (%s)", rc.readTimeout)}
}

func (rc *receiver) tooLarge() *refusal {
	return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than max_body_size (%d bytes)", rc.maxBodySize)}
}

func (rc *receiver) refuse(w http.ResponseWriter, r *http.Request, refused *refusal) {
	switch refused.status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	rc.answerUnread(w, r, refused.status, refused.reason+"\n")
}

// answerUnread answers a request whose body may still be on its way, and then throws that body
// away. Closing on unread data would reset the connection, and a client that writes all before it
// reads would never see the answer.
func (rc *receiver) answerUnread(w http.ResponseWriter, r *http.Request, status int, text string) {
	header := w.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Length", strconv.Itoa(len(text)))
	if r.ContentLength != 0 {
		header.Set("Connection", "close")
	}
	limitWrite(w)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // buffered: Flush tells
	if r.ContentLength == 0 || status == http.StatusRequestTimeout {
		return
	}
	rc.limitRead(w)
	if http.NewResponseController(w).Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscard) // however it ends, the connection closes
	}
}

// Setting a deadline fails only on a closed connection, and then so does the read or write.

func (rc *receiver) limitRead(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(rc.connections.readDeadline(rc.readTimeout))
}

func limitWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(answerTimeout))
}
