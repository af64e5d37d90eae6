package awssim

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Service prefixes, as IAM spells them.
const (
	SQS         = "sqs"
	EC2         = "ec2"
	AutoScaling = "autoscaling"
)

// call is one API request, in either protocol.
type call struct {
	service, operation string
	body               []byte     // JSON protocol
	form               url.Values // query protocol
}

func (c call) action() string { return c.service + ":" + c.operation }

// permission is the IAM action that the call needs. Batch calls have none of their own.
func (c call) permission() string { return strings.TrimSuffix(c.action(), "Batch") }

// list reads the query protocol's prefix.1, prefix.2, and so on.
func (c call) list(prefix string) []string {
	var values []string
	for {
		key := fmt.Sprintf("%s.%d", prefix, len(values)+1)
		if !c.form.Has(key) {
			return values
		}
		values = append(values, c.form.Get(key))
	}
}

// refusal is an error reply.
type refusal struct {
	status        int
	code, message string
	// shape is SQS's name for the error in its JSON protocol, where that differs from code.
	shape string
}

func badRequest(code, message string) *refusal {
	return &refusal{status: http.StatusBadRequest, code: code, message: message}
}

func unsupported(c call) *refusal {
	return badRequest("InvalidAction", "The simulator does not implement "+c.action()+".")
}

// ServeHTTP answers SQS, EC2 and Auto Scaling. Signatures are not checked.
func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, ok := readCall(r)
	if !ok {
		http.Error(w, "not an SQS, EC2 or Auto Scaling request", http.StatusNotFound)
		return
	}
	ctx := r.Context()
	s.mu.Lock()
	s.calls[c.action()]++
	latency := s.faultFor(c).Latency
	s.mu.Unlock()

	s.pause(ctx, latency/2)
	var body []byte
	s.mu.Lock()
	refused := s.admit(ctx, c)
	if refused == nil {
		switch c.service {
		case SQS:
			body, refused = s.serveSQS(ctx, c)
		case EC2:
			body, refused = s.serveEC2(c)
		default:
			body, refused = s.serveAutoScaling(c)
		}
	}
	s.mu.Unlock()
	w.Header().Set("Date", s.stamp(time.Now()).UTC().Format(http.TimeFormat))
	s.pause(ctx, latency/2)

	w.Header().Set("X-Amzn-Requestid", uuid.NewString())
	w.Header().Set("Content-Type", "text/xml")
	if c.service == SQS {
		w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	}
	if refused != nil {
		body = refused.encode(c.service, w.Header())
		w.WriteHeader(refused.status)
	}
	_, _ = w.Write(body) // It fails only when the caller has gone.
}

func readCall(r *http.Request) (call, bool) {
	if r.Body == nil {
		return call{}, false
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return call{}, false
	}
	if operation, ok := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."); ok {
		return call{service: SQS, operation: operation, body: body}, true
	}
	form, err := url.ParseQuery(string(body))
	service, ok := map[string]string{"2016-11-15": EC2, "2011-01-01": AutoScaling}[form.Get("Version")]
	return call{service: service, operation: form.Get("Action"), form: form}, ok && err == nil
}

// encode writes the error in the service's own shape.
func (e *refusal) encode(service string, header http.Header) []byte {
	blame := "Sender"
	if e.status >= http.StatusInternalServerError {
		blame = "Receiver"
	}
	id := header.Get("X-Amzn-Requestid")
	switch service {
	case SQS:
		header.Set("X-Amzn-Query-Error", e.code+";"+blame)
		return toJSON(map[string]string{"__type": "com.amazonaws.sqs#" + cmp.Or(e.shape, e.code), "message": e.message})
	case EC2:
		return toXML(struct {
			XMLName   xml.Name `xml:"Response"`
			Code      string   `xml:"Errors>Error>Code"`
			Message   string   `xml:"Errors>Error>Message"`
			RequestID string
		}{Code: e.code, Message: e.message, RequestID: id})
	default:
		return toXML(struct {
			XMLName   xml.Name `xml:"ErrorResponse"`
			Type      string   `xml:"Error>Type"`
			Code      string   `xml:"Error>Code"`
			Message   string   `xml:"Error>Message"`
			RequestID string   `xml:"RequestId"`
		}{Type: blame, Code: e.code, Message: e.message, RequestID: id})
	}
}

func toJSON[T any](v T) []byte { return encoded(json.Marshal(v)) }
func toXML[T any](v T) []byte  { return encoded(xml.Marshal(v)) }

// encoded panics because only this package's own plain types are encoded:
// no input can make that fail.
func encoded(b []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return b
}
