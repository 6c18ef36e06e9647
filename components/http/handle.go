package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/component"
	"github.com/sluice/sluice/components/internal/setting"
	"github.com/sluice/sluice/expr/regex"
	"github.com/sluice/sluice/flowfile"
)

const (
	contextAttribute = "http.context.identifier"
	// maxRequestAttributes bounds what one request's headers, cookies and parameters become.
	maxRequestAttributes = 500
	maxFormSize          = 1 << 20
)

var (
	expired    = &refusal{http.StatusServiceUnavailable, "the flow did not answer within request_expiration"}
	unanswered = &refusal{http.StatusInternalServerError, "the flow took the request, but ended without an answer"}
)

type handleRequest struct {
	endpoint
	paths               *regex.Regexp
	methods, parameters []string
	expiration          time.Duration
}

// NewHandleHTTPRequest returns a trigger of type HandleHttpRequest.
func NewHandleHTTPRequest() component.Component { return &handleRequest{endpoint: newEndpoint()} }

func (t *handleRequest) Spec() component.Spec {
	return component.Spec{
		Type:    "HandleHttpRequest",
		Summary: "Takes each HTTP request as a message, for HandleHttpResponse to answer.",
		Doc: "A request gets its place in the queue before its body is read. The trigger answers by itself with 503 and `Retry-After` " +
			"if no place comes within `max_wait`, or no answer within `request_expiration`; with 500 as soon as the flow has ended or " +
			"held the request's FlowFiles without an answer; and with 400, 401, 404, 405, 408, 413 and 431 as ListenHTTP does.\n\n" +
			"A body with `Content-Encoding: gzip` is decoded. Any other, multipart too, is taken as it is. Headers, cookies and " +
			"parameters may make up to " + strconv.Itoa(maxRequestAttributes) + " attributes.",
		Settings: t.settings([]component.Setting{
			{Name: "allowed_paths", Value: component.Regexp(&t.paths), Doc: "Takes only requests whose whole path matches."},
			{Name: "methods", Value: setting.Names(&t.methods), Default: "GET, POST, PUT, DELETE", Doc: "The methods that are taken."},
			{Name: "parameters", Value: setting.Names(&t.parameters),
				Doc: "Parameters of the query, or of a form of up to 1 MB, that become `http.param.NAME`."},
			{Name: "request_expiration", Value: component.Duration(&t.expiration), Default: "1m", Doc: "How long a request waits for its answer."},
		}),
		Writes: []component.Written{
			{Name: contextAttribute, Doc: "What HandleHttpResponse finds the request by."},
			{Name: "http.method", Doc: "Such as `GET`."},
			{Name: "http.request.uri", Doc: "The path."},
			{Name: "http.request.url", Doc: "The URL, without its query."},
			{Name: "http.query.string", Doc: "The query, decoded, if there is one."},
			{Name: "http.query.param.NAME", Doc: "Each parameter of the query; of repeats, the last."},
			{Name: "http.headers.NAME", Doc: "Each header, named as in `Content-Type` however the client wrote it; of repeats, the first."},
			{Name: "http.cookie.NAME.value", Doc: "Each cookie."},
			{Name: "http.remote.host", Doc: "The client's IP address. So is `http.remote.addr`."},
			{Name: "http.server.name", Doc: "The host that the client asked for."},
			{Name: "http.server.port", Doc: "The port that took the request."},
			{Name: "http.local.addr", Doc: "The IP address that took it. So is `http.local.name`."},
			{Name: "http.protocol", Doc: "Such as `HTTP/1.1`."},
			{Name: mimeTypeAttribute, Doc: "The `Content-Type` header, if there is one."},
		},
	}
}

func (t *handleRequest) Validate() error {
	faults := []error{t.endpoint.Validate()}
	for i := range t.methods {
		var err error
		if t.methods[i], err = parseMethod(t.methods[i]); err != nil {
			faults = append(faults, component.Invalid("methods", "%v", err))
		}
	}
	if t.expiration == 0 {
		faults = append(faults, component.Invalid("request_expiration", "must be more than 0"))
	}
	return errors.Join(faults...)
}

func (t *handleRequest) Run(ctx context.Context, intake component.Intake) error {
	return t.run(ctx, intake, func(rc *receiver, w http.ResponseWriter, r *http.Request) {
		refused := t.screen(rc, w, r)
		if refused == nil {
			refused = t.take(rc, w, r)
		}
		if refused != nil {
			rc.refuse(w, r, refused)
		}
	})
}

func (t *handleRequest) screen(rc *receiver, w http.ResponseWriter, r *http.Request) *refusal {
	if t.paths != nil {
		if allowed, _ := t.paths.Matches(r.URL.Path); !allowed { // nor is one that takes too long to match
			return &refusal{http.StatusNotFound, "nothing listens on this path"}
		}
	}
	switch {
	case !slices.Contains(t.methods, r.Method):
		w.Header().Set("Allow", strings.Join(t.methods, ", "))
		return &refusal{http.StatusMethodNotAllowed, "this method is not taken here"}
	case !rc.authorized(r):
		return unauthorized
	}
	return nil
}

// take makes the request a message, and returns nil once it has written the flow's answer.
func (t *handleRequest) take(rc *receiver, w http.ResponseWriter, r *http.Request) *refusal {
	attributes := t.attributes(r)
	if len(attributes) > maxRequestAttributes {
		return &refusal{http.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the headers, cookies and parameters would make over %d attributes", maxRequestAttributes)}
	}
	c := openCall(t.transitURI + r.URL.EscapedPath())
	defer c.claim()
	// The flow's end, if it has nothing more to do for the request.
	ended, parked := make(chan *refusal, 1), false
	if refused := rc.submit(w, r, func(body flowfile.Content) component.Message {
		return component.Message{
			Content: body, TransitURI: c.transitURI, OnlyCopy: true, // the client may have its answer before the message settles
			Attributes: slices.Concat(attributes, t.chosenParameters(r, body), []flowfile.Attribute{{Name: contextAttribute, Value: c.id}}),
			Unfinished: func() { parked = true },
			Ack: func(err error) {
				if err != nil || !parked {
					ended <- cmp.Or(refusalOf(err), unanswered)
				}
			},
		}
	}); refused != nil {
		return refused
	}
	refused := t.await(rc, c, ended)
	if refused != nil && c.claim() {
		return refused
	}
	return (<-c.outcomes).write(w, c)
}

// await returns nil when a processor has claimed the call, and otherwise why none will.
func (t *handleRequest) await(rc *receiver, c *call, ended <-chan *refusal) *refusal {
	expiry := time.NewTimer(t.expiration)
	defer expiry.Stop()
	for stop, late := rc.running.Done(), expired; ; {
		select {
		case <-c.claimed:
			return nil
		case refused := <-ended:
			return refused
		case <-expiry.C:
			return late
		case <-stop:
			expiry.Reset(shutdownGrace)
			stop, late = nil, stopping
		}
	}
}

func (t *handleRequest) attributes(r *http.Request) (attributes []flowfile.Attribute) {
	add := func(name, value string) {
		if value != "" {
			attributes = append(attributes, flowfile.Attribute{Name: name, Value: t.env.Mask(value)})
		}
	}
	scheme, _, _ := strings.Cut(t.transitURI, ":")
	remote, _, _ := net.SplitHostPort(r.RemoteAddr)
	local, port, _ := net.SplitHostPort(fmt.Sprint(r.Context().Value(http.LocalAddrContextKey)))
	query, err := url.QueryUnescape(r.URL.RawQuery)
	if err != nil {
		query = r.URL.RawQuery
	}
	add("http.method", r.Method)
	add("http.request.uri", r.URL.EscapedPath())
	add("http.request.url", scheme+"://"+r.Host+r.URL.EscapedPath())
	add("http.query.string", query)
	add("http.remote.host", remote)
	add("http.remote.addr", remote)
	add("http.server.name", (&url.URL{Host: r.Host}).Hostname())
	add("http.server.port", port)
	add("http.local.addr", local)
	add("http.local.name", local)
	add("http.protocol", r.Proto)
	add(mimeTypeAttribute, r.Header.Get("Content-Type"))
	fixed := len(attributes)
	add("http.headers.Host", r.Host)
	for name, values := range r.Header {
		if name != "Authorization" || t.token == "" {
			add("http.headers."+name, values[0])
		}
	}
	for name, values := range r.URL.Query() {
		attributes = append(attributes, flowfile.Attribute{Name: "http.query.param." + name, Value: t.env.Mask(values[len(values)-1])})
	}
	for _, cookie := range r.Cookies() {
		add("http.cookie."+cookie.Name+".value", cookie.Value)
	}
	sortByName(attributes[fixed:])
	return attributes
}

func (t *handleRequest) chosenParameters(r *http.Request, body flowfile.Content) (attributes []flowfile.Attribute) {
	if len(t.parameters) == 0 {
		return nil
	}
	text := r.URL.RawQuery
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") && body.Size() <= maxFormSize {
		form, _ := body.Text() // a step that reads the content will report this fault
		text += "&" + form
	}
	values, _ := url.ParseQuery(text) // it keeps the pairs that are sound
	for _, name := range t.parameters {
		if values.Has(name) {
			attributes = append(attributes, flowfile.Attribute{Name: "http.param." + name, Value: t.env.Mask(values.Get(name))})
		}
	}
	return attributes
}
