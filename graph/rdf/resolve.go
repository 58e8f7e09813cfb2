package rdf

import "strings"

// schemeLength returns the length of a reference's scheme with its colon, or 0.
func schemeLength[Text string | []byte](reference Text) int {
	for i := range len(reference) {
		switch b := reference[i]; {
		case b == ':' && i > 0:
			return i + 1
		case isLetter(b), i > 0 && (isDigit(b) || b == '+' || b == '-' || b == '.'):
		default:
			return 0
		}
	}
	return 0
}

func hasScheme(reference []byte) bool { return schemeLength(reference) > 0 }

// parts is a reference cut as in RFC 3986. Each part keeps its punctuation, so
// an absent one is empty.
type parts struct{ scheme, authority, path, query, fragment string }

func split(reference string) (p parts) {
	take := func(skip int, stops string) (part string) {
		end := len(reference)
		if i := strings.IndexAny(reference[skip:], stops); i >= 0 {
			end = skip + i
		}
		part, reference = reference[:end], reference[end:]
		return part
	}
	p.scheme = reference[:schemeLength(reference)]
	reference = reference[len(p.scheme):]
	if strings.HasPrefix(reference, "//") {
		p.authority = take(2, "/?#")
	}
	p.path = take(0, "?#")
	p.query = take(0, "#")
	p.fragment = reference
	return p
}

// resolve follows section 5.2 of RFC 3986 for a reference without a scheme.
// Package net/url would also percent-encode it, which changes an IRI.
func resolve(base, reference string) string {
	b, r := split(base), split(reference)
	switch {
	case r.authority != "":
		b.authority = r.authority
	case r.path == "":
		if r.query == "" {
			r.query = b.query
		}
		return b.scheme + b.authority + b.path + r.query + r.fragment
	case r.path[0] == '/':
	case b.authority != "" && b.path == "":
		r.path = "/" + r.path
	default:
		r.path = b.path[:strings.LastIndexByte(b.path, '/')+1] + r.path
	}
	return b.scheme + b.authority + removeDots(r.path) + r.query + r.fragment
}

func removeDots(path string) string {
	rest, rooted := strings.CutPrefix(path, "/")
	segments := strings.Split(rest, "/")
	var kept []string
	for i, segment := range segments {
		if segment == ".." {
			kept = kept[:max(0, len(kept)-1)]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	if rooted {
		return "/" + strings.Join(kept, "/")
	}
	return strings.Join(kept, "/")
}
