FUZZTIME ?= 2000x
FUZZSEED ?= 1

.PHONY: fuzz

fuzz: tools ## Give each Fuzz function a short, seeded run; FUZZTIME=1m FUZZSEED=2 looks further
	tools/fuzz.sh $(FUZZTIME) $(FUZZSEED) $(PACKAGES)
	cd tools && ./fuzz.sh $(FUZZTIME) $(FUZZSEED) ./...
