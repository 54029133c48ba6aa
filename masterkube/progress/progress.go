// Package progress reports the steps of a long command.
package progress

// Kind is what an Event says.
type Kind string

// The kinds of Event. One step is under way at a time.
const (
	// Started has the step's title as its text.
	Started Kind = "started"
	// Working says what the step is doing now.
	Working Kind = "working"
	// Downloading says how the downloads go, whatever the step. Its text is empty once they have ended.
	Downloading Kind = "downloading"
	// Succeeded may have a remark as its text.
	Succeeded Kind = "succeeded"
	Failed    Kind = "failed"
	Warning   Kind = "warning"
)

// Event is a change in a command's progress.
type Event struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text,omitempty"`
}

// Reporter takes events, from any goroutine.
type Reporter func(Event)

// Step reports the start and the end of a piece of work, which may return a remark on its result.
func (r Reporter) Step(title string, work func() (remark string, err error)) error {
	r(Event{Started, title})
	remark, err := work()
	if err != nil {
		r(Event{Kind: Failed})
		return err
	}
	r(Event{Succeeded, remark})
	return nil
}

// Working says what the current step is doing.
func (r Reporter) Working(activity string) { r(Event{Working, activity}) }

// Downloading says how the downloads go, or with "" that they have ended.
func (r Reporter) Downloading(text string) { r(Event{Downloading, text}) }

// Warn reports something that does not stop the command.
func (r Reporter) Warn(text string) { r(Event{Warning, text}) }
