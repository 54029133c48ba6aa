package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// stage is an image that holds one program and nothing else.
type stage struct {
	programPath string
	config      v1.Config
}

// lastStage reads what follows FROM scratch. It refuses an instruction that the archive would lack.
func lastStage(dockerfile string) (stage, error) {
	var s stage
	_, instructions, _ := strings.Cut(dockerfile, "FROM scratch\n")
	for line := range strings.Lines(instructions) {
		if err := s.follow(strings.TrimSpace(line)); err != nil {
			return stage{}, fmt.Errorf("%q: %w", line, err)
		}
	}
	if s.programPath == "" {
		return stage{}, errors.New("it does not end with FROM scratch and a COPY of the program")
	}
	return s, nil
}

func (s *stage) follow(line string) error {
	instruction, rest, _ := strings.Cut(line, " ")
	args := strings.Fields(rest)
	switch {
	case line == "" || strings.HasPrefix(line, "#"):
		return nil
	case instruction == "COPY" && len(args) == 3 && s.programPath == "":
		s.programPath = args[2]
		return nil
	case instruction == "USER":
		s.config.User = rest
		return nil
	case instruction == "ENTRYPOINT":
		return json.Unmarshal([]byte(rest), &s.config.Entrypoint)
	case instruction == "CMD":
		return json.Unmarshal([]byte(rest), &s.config.Cmd)
	}
	return errors.New("without a container engine, only one COPY, USER, ENTRYPOINT and CMD can be followed")
}
