# The rules of leave-one-database-out: for each method and each database, learn from
# the others and infer; then score all. The including file sets ROOT, DBS, QUERY and
# METHODS, and for each method NAME.program, NAME.model and NAME.flags.

OUT = out
# RUN goes before each step that computes. INFER_FLAGS go to infer.
RUN =
INFER_FLAGS =
HIDE = go run $(ROOT)/experiments/hide

.PHONY: all scores clean
.DELETE_ON_ERROR:
.SUFFIXES:
all: scores
scores: $(OUT)/scores.txt $(OUT)/curves.svg
	@cat $(OUT)/scores.txt

# Unless BIN names a folder of binaries, they are built from this checkout.
ifndef BIN
BIN := $(ROOT)/bin
sources := $(shell find $(ROOT) -name '*.go' ! -name '*_test.go') $(ROOT)/go.mod
$(patsubst $(ROOT)/cmd/%,$(BIN)/%,$(wildcard $(ROOT)/cmd/*)): $(BIN)/%: $(sources)
	go build -o $@ $(ROOT)/cmd/$*
endif

comma := ,
space := $(subst ,, )
commas = $(subst $(space),$(comma),$(strip $1))
words_of = $(strip $(subst $(comma),$(space),$1))
quote = '$(subst ','\'',$1)'
fold = $(basename $(notdir $(1:.gz=)))
folds := $(foreach db,$(DBS),$(call fold,$(db)))
query := $(call commas,$(QUERY))

ifeq ($(word 2,$(DBS)),)
$(error DBS needs at least two databases, separated by spaces)
endif
ifneq ($(words $(DBS)),$(words $(sort $(folds))))
$(error The files in DBS need different names, since each names a fold)
endif
$(foreach m,$(METHODS),$(if $($m.program),,$(error There is no method named $m)))

# $(call remember,FILE,VARIABLE) keeps a variable's value in a file that is rewritten
# only when the value changes, so that a step can depend on a setting.
define remember
ifneq ($$(strip $$($2)),$$(shell cat $1 2>/dev/null))
.PHONY: $1
endif
$1:
	@mkdir -p $$(@D)
	@printf '%s\n' $$(call quote,$$(strip $$($2))) > $$@
endef
score_settings = $(METHODS) $(DBS) $(query)
$(eval $(call remember,$(OUT)/query.settings,query))
$(eval $(call remember,$(OUT)/infer.settings,INFER_FLAGS))
$(eval $(call remember,$(OUT)/score.settings,score_settings))

# The evidence of a fold is its database with the query's facts marked unknown.
define evidence
$(OUT)/$(call fold,$1).evidence.db: $1 $(OUT)/query.settings
	$$(HIDE) -q $$(call quote,$$(query)) -o $$@ $1
endef
$(foreach db,$(DBS),$(eval $(call evidence,$(db))))

# $(call steps,METHOD,DATABASE). Every method gets -ne, so its learned file lists the
# other predicates as closed. They stay closed in a fold that has none of their facts.
define steps
$(OUT)/$1/$(call fold,$2).mln: $(filter-out $2,$(DBS)) $(call words_of,$($1.model)) $(OUT)/$1/learn.settings $(BIN)/$(firstword $($1.program))
	$$(RUN) $(BIN)/$$($1.program) -i $(call commas,$($1.model)) -o $$@ -t $(call commas,$(filter-out $2,$(DBS))) -multipleDatabases -ne $(query) $$($1.flags)
$(OUT)/$1/$(call fold,$2).result: $(OUT)/$1/$(call fold,$2).mln $(OUT)/$(call fold,$2).evidence.db $(OUT)/infer.settings $(BIN)/infer
	$$(RUN) $(BIN)/infer -i $$< -e $$(word 2,$$^) -r $$@ -q $(query) $$(INFER_FLAGS)
endef
define method
$1.settings = $$($1.program) $$($1.model) $$($1.flags) $$(DBS) $$(query)
$(call remember,$(OUT)/$1/learn.settings,$1.settings)
$$(foreach db,$$(DBS),$$(eval $$(call steps,$1,$$(db))))
endef
$(foreach m,$(METHODS),$(eval $(call method,$m)))

results = $(folds:%=$(OUT)/$1/%.result)
scored := $(foreach m,$(METHODS),$(call results,$m)) $(DBS) $(OUT)/score.settings $(BIN)/mlnscore
score = $(RUN) $(BIN)/mlnscore -t $(call commas,$(DBS)) -i $(call commas,$($(firstword $(METHODS)).model)) -summary \
	$(foreach m,$(METHODS),-method $m=$(call commas,$(call results,$m)))

$(OUT)/scores.txt: $(scored)
	$(score) -o $@
$(OUT)/curves.svg: $(scored)
	$(score) -plot $@ -format json -o $(OUT)/scores.json

# Only what these rules made is removed, since OUT may hold other files.
clean::
	rm -f $(OUT)/scores.txt $(OUT)/scores.json $(OUT)/curves.svg $(folds:%=$(OUT)/%.evidence.db) \
		$(patsubst %,$(OUT)/%.settings,query infer score $(METHODS:%=%/learn)) \
		$(foreach m,$(METHODS),$(call results,$m) $(folds:%=$(OUT)/$m/%.mln))
