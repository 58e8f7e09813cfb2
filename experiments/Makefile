# Leave-one-database-out on the university example, or on your own files:
#
#   make -j4
#   make MLN=/data/uw.mln DBS="$(echo /data/*.db)" QUERY=advisedBy OUT=/data/out
#   make -j100 RUN=srun
#
# See ../docs/experiments.md.

ROOT := ..
MLN = $(ROOT)/testdata/univ/univ.mln
DBS = $(patsubst %,$(ROOT)/testdata/univ/%.db,biology chemistry geology history music)
QUERY = advisedBy
METHODS = generative discriminative structure

# Each method has a program, the model files that it starts from, and flags.
generative.program = learnwts -g
generative.model = $(MLN)
generative.flags = $(LEARN_FLAGS)

discriminative.program = learnwts -d
discriminative.model = $(MLN)
discriminative.flags = $(LEARN_FLAGS)

structure.program = learnstruct -startFromEmptyMLN
structure.model = $(MLN)
structure.flags = $(STRUCT_FLAGS)

include folds.mk
-include blp.mk
