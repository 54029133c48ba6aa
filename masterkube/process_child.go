package masterkube

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"

	"github.com/golang/glog"

	"multipass-autoscaler/masterkube/progress"
)

// parent is the child's view of the command that started it.
type parent struct {
	mu sync.Mutex
	// out is nil after the last message, when the parent may be gone.
	out *json.Encoder
}

func (p *parent) report(event progress.Event) {
	switch event.Kind {
	case progress.Started:
		glog.Info(event.Text)
	case progress.Warning:
		glog.Warning(event.Text)
	}
	p.send(message{Event: &event})
}

func (p *parent) send(m message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out == nil {
		return
	}
	if err := p.out.Encode(m); err != nil || m.Event == nil {
		p.out = nil
	}
}

// endWithParent calls end when lifeline closes, unless the parent has detached us.
func endWithParent(lifeline io.Reader, end func()) {
	if line, _ := bufio.NewReader(lifeline).ReadString('\n'); line != detachLine {
		end()
	}
}
