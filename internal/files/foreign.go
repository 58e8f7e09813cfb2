package files

import "fmt"

// signatureBytes reaches the last of the signatures, which is tar's.
const signatureBytes = 512

const (
	unpackIt = "unpack it first; only gzip is read as it is"
	exportIt = "export the data as text"
)

// foreign lists what else people hand to a command. No text that a command
// reads starts with one of these signatures.
var foreign = []struct {
	offset                  int
	signature, name, advice string
}{
	{4, "1AY&SY", "bzip2", unpackIt},
	{0, "\xfd7zXZ\x00", "xz", unpackIt},
	{0, "\x28\xb5\x2f\xfd", "Zstandard", unpackIt},
	{0, "\x04\x22\x4d\x18", "LZ4", unpackIt},
	{0, "\x1f\x9d", "Unix compress", unpackIt},
	{0, "\x1f\x8b", "gzip within gzip", "unpack it once"},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", unpackIt},
	{0, "Rar!\x1a\x07", "a RAR archive", unpackIt},
	{257, "ustar\x00", "a tar archive", "unpack it, and name a file inside"},
	{257, "ustar  \x00", "a tar archive", "unpack it, and name a file inside"},
	{0, "PK\x03\x04", "a ZIP archive or a workbook", "unpack it, or save the sheet as CSV"},
	{0, "\xd0\xcf\x11\xe0", "an Office document", "save the sheet as CSV, or the document as plain text"},
	{0, `{\rtf`, "rich text", "save it as plain text"},
	{0, "%PDF-", "PDF", exportIt},
	{0, "SQLite format 3", "an SQLite database", exportIt},
	{0, "PAR1\x15", "Parquet", exportIt},
	{0, "ARROW1\x00", "Feather or Arrow", exportIt},
	{0, "\x89HDF", "HDF5", exportIt},
	{0, "\x93NUMPY", "a NumPy array", exportIt},
	{0, "\x80\x04\x95", "a Python pickle", exportIt},
	{0, "\x80\x05\x95", "a Python pickle", exportIt},
	{0, "X\n\x00\x00\x00", "an RDS file", exportIt},
	{0, "RDX3\nX\n", "an RData file", exportIt},
	{0, "\xff\xfe\x00\x00", "UTF-32", "save it as UTF-8"},
	{0, "\x00\x00\xfe\xff", "UTF-32", "save it as UTF-8"},
	{0, "version https://git-lfs.", "a Git LFS pointer", "fetch the file with git lfs pull"},
}

func refuseForeign(start []byte) error {
	for _, format := range foreign {
		if end := format.offset + len(format.signature); end <= len(start) && string(start[format.offset:end]) == format.signature {
			return fmt.Errorf("%s is not supported; %s", format.name, format.advice)
		}
	}
	return nil
}
