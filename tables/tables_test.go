package tables_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/tables"
)

// convert takes the names and the contents of tables in turn.
func convert(folder string, options tables.Options, namesAndTexts ...string) (*tables.Conversion, error) {
	var sources []tables.Source
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(folder, namesAndTexts[i]+".csv")
		if err := os.WriteFile(path, []byte(namesAndTexts[i+1]), 0o666); err != nil {
			return nil, err
		}
		sources = append(sources, tables.Source{Path: path})
	}
	return tables.Convert(context.Background(), sources, options)
}

func written(t *testing.T, namesAndTexts ...string) (declarations, facts string) {
	t.Helper()
	c, err := convert(t.TempDir(), tables.Options{}, namesAndTexts...)
	if err != nil {
		t.Fatal(err)
	}
	var mln, db strings.Builder
	if err := errors.Join(c.WriteDeclarations(&mln), c.Databases[0].Write(&db)); err != nil {
		t.Fatal(err)
	}
	return mln.String(), db.String()
}

// rows makes a table whose lines are a format applied to 1, 2 and so on.
func rows(header string, count int, line func(i int) string) string {
	for i := 1; i <= count; i++ {
		header += "\n" + line(i)
	}
	return header
}

func TestProposals(t *testing.T) {
	people := rows("id,age,children", 60, func(i int) string { return fmt.Sprintf("%d,%d,%d", i, 20+i%30, 1+i%3) })
	const ofPeople = "Age(person, age!) Children(person, children!) "
	for name, c := range map[string]struct {
		tables []string
		want   string
	}{
		"ages among serial numbers": {[]string{"people", people}, ofPeople},
		"links by number": {
			[]string{"people", people, "referrals", "source,target,stars\n1,2,3\n4,3,5\n5,6,3"},
			ofPeople + "Referrals(person, person) Stars(person, person, stars)",
		},
		"links named first": {[]string{"knows", "a,b\n1,2\n2,3", "people", people}, "Knows(person, person) " + ofPeople},
		"two serial keys": {
			[]string{"people", people, "orders", rows("id,person_id,paid", 99, func(i int) string { return fmt.Sprintf("%d,%d,%d", i, 1+i%50, i%2) })},
			ofPeople + "Person(order, person) Paid(order)",
		},
		"more about some": {[]string{"people", people, "survey", "person_id,happy\n1,yes\n3,no"}, ofPeople + "Happy(person, happy!)"},
		"ages of some":    {[]string{"people", people, "tests", "person_id,score\n1,7\n3,9"}, ofPeople + "Score(person, score!)"},
		"own table":       {[]string{"staff", "id,manager\n1,\n2,1\n3,1"}, "Manager(staff, staff) IsStaff(staff)"},
		"unknown member":  {[]string{"users", "user,vip\na,y\nb,n", "follows", "x,y2\na,b\nb,a\na,z\nb,b"}, "Vip(user, vip!) Follows(user, user)"},
		"pairs alone":     {[]string{"likes", "person,film\nAl,Up\nAl,It\nBo,Up"}, "Likes(person, film)"},
		"edges alone":     {[]string{"edges", "from,to\n1,2\n1,3\n3,2\n2,1"}, "Edges(item, item)"},
		"unlisted ids":    {[]string{"rated", "user_id,film_id,ok\n1,1,t\n1,2,f\n2,1,t"}, "Rated(user, film) Ok(user, film)"},
		"no key":          {[]string{"flowers", "length,kind\n1.5,a\n2.5,a"}, "Length(flower, length!) Kind(flower, kind!)"},
		"pandas index":    {[]string{"pets", ",name,tame\n0,Rex,True\n1,Tom,False"}, "Tame(pet)"},
		"awkward headers": {[]string{"t", "id,2nd try,v,名前,A b,a_b\nx,p,p,p,p,p"}, "Has2ndTry(t, value2ndTry!) V(t, tV!) 名前(t, value名前!) AB(t, aB!) TAB(t, tAB!)"},
		"free text": {
			[]string{"notes", rows("id,body", 200, func(i int) string { return fmt.Sprintf("%d,text %d", i, i) })},
			"Body(note, body)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			declarations, _ := written(t, c.tables...)
			var got []string
			for line := range strings.SplitSeq(declarations, "\n") {
				if strings.HasSuffix(line, ")") {
					got = append(got, line)
				}
			}
			if diff := cmp.Diff(strings.TrimSpace(c.want), strings.Join(got, " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

const clean = "id,price,sold\na,1200.5,yes\nb,-3,no\nc,,yes\nd,7.25,no\ne,8,no\nf,9,no\n"

func TestSavedForms(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wantDeclarations, wantFacts := written(t, "items", clean)
	if !strings.Contains(wantFacts, `Price("a",From9)`) || strings.Contains(wantFacts, `Price("c"`) {
		t.Fatal(wantFacts)
	}
	for name, text := range map[string]string{
		"byte-order mark":  "\ufeff" + replace("\n", "\r\n"),
		"carriage returns": replace("\n", "\r"),
		"decimal commas":   replace(",", ";", ".", ","),
		"tabs":             replace(",", "\t"),
		"hint":             "sep=;\n" + replace(",", ";"),
		"title":            "Prices, March\n\n" + replace(",", ";", ".", ","),
		"padded title":     "Prices,,\n,,\n" + clean,
		"empty rows":       replace("\n", "\n,,\n\n"),
		"empty columns":    "," + replace("\n", ",\n,"),
		"spaces":           replace(",", " , "),
		"currency":         replace("1200.5", `"$1,200.50"`, "-3", "($3)"),
		"European":         replace(",", ";", "1200.5", "1.200,50 €", ".", ",", "-", "−"),
		"missing word":     replace("c,,", "c,NA,"),
		"repeated header":  replace("d,7", "id,price,sold\nd,7"),
		"joined exports":   "\ufeff" + replace("d,7", "\ufeffid,price,sold\nd,7"),
		"write.table": `"id" "price" "sold"` + "\n" + `"1" "a" 1200.5 "yes"` + "\n" + `"2" "b" -3 "no"` + "\n" + `"3" "c" NA "yes"` + "\n" +
			`"4" "d" 7.25 "no"` + "\n" + `"5" "e" 8 "no"` + "\n" + `"6" "f" 9 "no"`,
		"restarting index": "Unnamed: 0,id,price,sold\n0,a,1200.5,yes\n1,b,-3,no\n2,c,,yes\n0,d,7.25,no\n1,e,8,no\n2,f,9,no\n",
		"mixed case":       replace("c,,yes", "c,,YES"),
	} {
		t.Run(name, func(t *testing.T) {
			declarations, facts := written(t, "items", text)
			if diff := cmp.Diff(wantDeclarations+wantFacts, declarations+facts); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestIntegersThatWereFloats(t *testing.T) {
	const (
		plain  = "customer_id,referred_by,churned\n1,,1\n100000,1,0\n2500000,100000,\n4,2500000,1\n5,4,0\n6,5,0\n"
		pandas = "customer_id,referred_by,churned\n1,,1.0\n100000,1.0,0.0\n2500000,100000.0,\n4,2500000.0,1.0\n5,4.0,0.0\n6,5.0,0.0\n"
		r      = "customer_id,referred_by,churned\n1,,1\n1e+05,1,0\n2500000,1e+05,\n4,2.5e+06,1\n5,4,0\n6,5,0\n"
	)
	wantDeclarations, wantFacts := written(t, "customers", plain)
	if !strings.Contains(wantFacts, "ReferredBy(2500000,100000)") {
		t.Fatal(wantFacts)
	}
	for _, text := range []string{pandas, r, strings.NewReplacer(",", ";", ".", ",").Replace(pandas)} {
		declarations, facts := written(t, "customers", text)
		if diff := cmp.Diff(wantDeclarations+wantFacts, declarations+facts); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
	_, facts := written(t, "releases", "id,stable\n1.0,yes\n1.1,no\n2.0-beta,no\n", "users", "id,release\nAl,1.0\nBo,1.0\n")
	if !strings.Contains(facts, `Release(Al,"1.0")`) {
		t.Errorf("a version became an integer: %s", facts)
	}
}

func TestOneColumnOfSeveralWords(t *testing.T) {
	if _, facts := written(t, "people", "full name\nAnn Lee\nBo van Ek\n"); !strings.Contains(facts, `"Bo van Ek"`) {
		t.Error(facts)
	}
}

func TestAmbiguityNamesItsCure(t *testing.T) {
	for text, want := range map[string]string{
		"id;n\na;1.200\nb;2\nc;3\nd;4\ne;5":            `items.csv:2: "1.200" in items.n could be 1.2 or 1200; name the decimal mark with Layout.Decimal`,
		"id;n\na;1.5\nb;2,5\nc;3\nd;4\ne;5":            "items.csv:3: items.n mixes decimal marks",
		"id;a,b\nx;1,5\ny;2,5":                         "say which with Layout.Separator",
		"id,paid\n1.23457E+11,yes\n1.2E+11,no":         `items.csv:2: "1.23457E+11" in items.id has lost digits`,
		"a,1.5\nb,2.5":                                 "Layout.Header 0",
		clean + "Total,1221.75,\n":                     "items.csv:8: the last row looks like a total; drop it with Layout.Footer 1",
		clean + "g,ask us,no\nh,2,no\n":                `items.csv:8: "ask us" is not a number`,
		clean + "a,1,no\n":                             `items.csv:8: the key items.id repeats "a" from line 2`,
		clean + ",1,no\n":                              "items.csv:8: the key items.id is blank",
		clean + "g,1\n":                                "Layout.Ragged",
		clean + "g,1,5,no\n":                           "items.csv:8: the row has 4 cells for 3 columns",
		clean + "\"g,1,no\nh,2,no\n":                   "items.csv:8: a quotation mark is stray or left open",
		clean + "Zo\xeb,1,no\n":                        "Layout.Encoding windows-1252",
		clean + strings.Repeat("x", 9<<20):             "longer than the limit",
		"PK\x03\x04\x00":                               "save the sheet as CSV",
		"id,price\n":                                   "no rows below",
		"\n":                                           "no rows",
		strings.Repeat("a,", tables.MaxColumns) + "a ": "limit of 16384 columns",
	} {
		if _, err := convert(t.TempDir(), tables.Options{}, "items", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestLongTablesKeepEveryCellInItsRow(t *testing.T) {
	const count = 70_000
	random := rand.New(rand.NewPCG(1, 2))
	prices := random.Perm(count)
	var text, colours, bins strings.Builder
	text.WriteString("id,colour,price\n")
	for row, price := range prices {
		colour := []string{"Red", "Blue", ""}[random.IntN(3)]
		fmt.Fprintf(&text, "K%d,%s,$%d\n", row, colour, price)
		if colour != "" {
			fmt.Fprintf(&colours, "Colour(K%d,%s)\n", row, colour)
		}
		fmt.Fprintf(&bins, "Price(K%d,%s)\n", row, []string{"Below17500", "From17500To35000", "From35000To52500", "From52500"}[price/(count/4)])
	}
	if _, got := written(t, "things", text.String()); got != colours.String()+bins.String() {
		t.Errorf("the facts differ from the table: %.80s", got)
	}
	for last, want := range map[string]string{"K,Red,€1": `:70002: "€1" is not a number`, "K,Red,1,2": ":70002: the row has 4 cells"} {
		if _, err := convert(t.TempDir(), tables.Options{}, "things", text.String()+last); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBinsOfSkewedNumbers(t *testing.T) {
	declarations, _ := written(t, "t", rows("id,debt", 100, func(i int) string { return fmt.Sprintf("k%d,%d", i, max(0, i-91)) }))
	if want := "debt = {Below1, From1To4, From4To7, From7}"; !strings.Contains(declarations, want) {
		t.Errorf("want %s in %s", want, declarations)
	}
}

func TestSerialNumbersThatMayBeReferences(t *testing.T) {
	sources := []string{"users", "id,vip\n1,y\n2,n\n3,n", "rated", "user_id,film_id\n1,1\n1,2\n2,1"}
	if _, err := convert(t.TempDir(), tables.Options{}, sources...); err == nil || !strings.Contains(err.Error(), `tables.Reference "rated.film_id=user"`) {
		t.Errorf("got %v", err)
	}
	settled := tables.Options{Choices: []tables.Choice{{Column: "film_id", Role: tables.Reference, Type: "film"}}}
	if _, err := convert(t.TempDir(), settled, sources...); err != nil {
		t.Error(err)
	}
}

func TestBlanksThatReadAsFalseAreNamed(t *testing.T) {
	var warnings []string
	var options tables.Options
	options.Log.OnWarning = func(line string) { warnings = append(warnings, line) }
	_, err := convert(t.TempDir(), options,
		"staff", "id,manager,plan\nAl,,a\nBo,Al,\nCy,Al,b\nDi,,a\n",
		"reviews", "from,to,grade\nAl,Bo,good\nBo,Cy,\nCy,Di,poor\n")
	want := []string{
		"staff.manager is blank for 2 rows, which reads as having none: Manager is false there. If a blank means unknown, declare it as Manager(staff, staff!)",
		"reviews.grade is blank for 1 row, which reads as having no value: Grade is false there, since a relation has no blocks",
	}
	if diff := cmp.Diff(want, warnings); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
