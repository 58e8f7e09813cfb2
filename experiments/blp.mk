# "make blp" compares the searches of blp by tenfold cross-validation. The Makefile
# includes this file. BLP_FOLDS=databases leaves one database out instead.

BLP_SEARCHES = pso ga random
BLP_FOLDS = 10
BLP_FLAGS =

.PHONY: blp
blp: $(OUT)/blp/scores.txt
	@cat $<

blp_arguments = -i $(call commas,$(MLN)) -t $(call commas,$(DBS)) -target $(QUERY) \
	-folds $(BLP_FOLDS) -search $(call commas,$(BLP_SEARCHES)) $(BLP_FLAGS)
$(eval $(call remember,$(OUT)/blp/cv.settings,blp_arguments))

# The same run draws searches.svg and writes the held-out probabilities.
$(OUT)/blp/scores.txt: $(call words_of,$(MLN)) $(DBS) $(OUT)/blp/cv.settings $(BIN)/blp
	$(RUN) $(BIN)/blp cv $(blp_arguments) -o $@ -plot $(@D)/searches.svg -r $(@D)/held-out.result

clean::
	rm -f $(addprefix $(OUT)/blp/,scores.txt searches.svg cv.settings held-out*.result)
