// Package checksum computes the three cyclic redundancy checks of an HDT file.
// Each returns the bytes that follow the checked data in the file.
package checksum

import (
	"encoding/binary"
	"hash/crc32"
)

// CRC8 has the polynomial 0x07 and starts from 0. It guards short preambles.
func CRC8(data []byte) []byte {
	var crc byte
	for _, b := range data {
		crc ^= b
		for range 8 {
			crc = crc<<1 ^ 0x07*(crc>>7)
		}
	}
	return []byte{crc}
}

// CRC16 is CRC-16/ARC. It guards control blocks.
func CRC16(data []byte) []byte {
	var crc uint16
	for _, b := range data {
		crc ^= uint16(b)
		for range 8 {
			crc = crc>>1 ^ 0xA001*(crc&1)
		}
	}
	return binary.LittleEndian.AppendUint16(nil, crc)
}

// CRC32 is CRC-32C. It guards bulk data.
func CRC32(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(nil, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}
