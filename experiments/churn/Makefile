# From two CSV tables to a scored plot: do referrals help to predict who leaves?
# See ../../docs/experiments.md.

ROOT := ../..
OUT = out
CUSTOMERS = 2000
DBS = $(patsubst %,$(OUT)/data-%.db,1 2 3 4)
QUERY = Churned
METHODS = attributes relational

attributes.program = learnwts -d -priorStdDev 0.5,2,10
attributes.model = $(OUT)/declarations.mln attributes.mln

relational.program = $(attributes.program)
relational.model = $(OUT)/declarations.mln relational.mln

include ../folds.mk

$(DBS:$(OUT)/data-%.db=$(OUT)/relational/data-%.mln): attributes.mln

# A pattern rule makes all of its targets in one run.
%/declarations.mln %/data-1.db %/data-2.db %/data-3.db %/data-4.db: %/customers.csv %/referrals.csv $(BIN)/csv2db
	$(RUN) $(BIN)/csv2db $*/customers.csv $*/referrals.csv -folds 4 -o $*/data.db -mln $*/declarations.mln

$(eval $(call remember,$(OUT)/tables.settings,CUSTOMERS))
.SECONDARY: $(OUT)/customers.csv $(OUT)/referrals.csv
%/customers.csv %/referrals.csv: %/tables.settings
	go run ../plant -n $(CUSTOMERS) -customers $*/customers.csv -referrals $*/referrals.csv

clean::
	rm -f $(DBS) $(addprefix $(OUT)/,declarations.mln customers.csv referrals.csv tables.settings)
