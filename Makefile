# Needs only Go and make.

GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

export CGO_ENABLED = 0

.PHONY: build example test lint bench install dist clean $(PLATFORMS:%=dist-%)

build:
	$(GO) build -o bin/ ./cmd/...

example: build
	cd testdata/univ && ../../bin/learnwts -d -i univ.mln -o out.mln -t univ-train.db -ne advisedBy
	cd testdata/univ && ../../bin/infer -i out.mln -e univ-test.db -r out.result -q advisedBy
	cd testdata/univ && ../../bin/mlnscore -r out.result -t univ-truth.db

test:
	$(GO) test ./...

lint:
	$(GO) run $(LINTER) run ./...

bench:
	$(GO) run ./bench

install:
	$(GO) install ./cmd/...

dist: $(PLATFORMS:%=dist-%)

$(PLATFORMS:%=dist-%): dist-%:
	rm -rf dist/athanor-$(VERSION)-$*
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(GO) build -trimpath \
		-ldflags "-s -w -X $$($(GO) list -m)/internal/cli.version=$(VERSION)" -o dist/athanor-$(VERSION)-$*/bin/ ./cmd/...
	mkdir dist/athanor-$(VERSION)-$*/docs dist/athanor-$(VERSION)-$*/univ
	cp README.md CHANGELOG.md LICENSE dist/athanor-$(VERSION)-$*/
	cp docs/*.md dist/athanor-$(VERSION)-$*/docs/
	cp testdata/univ/univ.mln testdata/univ/*.db dist/athanor-$(VERSION)-$*/univ/
	tar -C dist -czf dist/athanor-$(VERSION)-$*.tar.gz athanor-$(VERSION)-$*
	rm -rf dist/athanor-$(VERSION)-$*

clean:
	rm -rf bin dist testdata/univ/out.*
