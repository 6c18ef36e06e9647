package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

const serviceTime = 20 * time.Millisecond

// slowService is a server that takes serviceTime over each request, and remembers the bodies.
type slowService struct {
	*httptest.Server
	mu       sync.Mutex
	received lineSet
}

func newSlowService() *slowService {
	s := &slowService{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		time.Sleep(serviceTime)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.received.add(body)
	}))
	return s
}

// check fails unless the service has had exactly these bodies.
func (s *slowService) check(want lineSet) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return want.compare(s.received)
}
