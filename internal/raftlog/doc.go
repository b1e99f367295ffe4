// Package raftlog keeps Raft's log on disk. It builds on tidwall/wal and adds
// what that library leaves out: checksums, a lock, directory syncs, repair
// after a crash, and indexes that may start anywhere.
//
// Invariants:
//   - StoreLogs and DeleteRange return nil only once their change is on disk;
//   - indexes have no gaps, and an empty log accepts any next index;
//   - an entry is checked against its checksum and index whenever it is read;
//   - Open drops only what may belong to an unfinished last write, and refuses
//     damage anywhere else, naming the file and offset;
//   - after an I/O error or a damaged read, every call that can fail does.
//
// Memory holds the newest segment, four cached ones, and eight bytes for each
// entry not yet deleted.
//
// # Files
//
//	LOCK                  held while the log is open
//	00000000000000000001  a segment, named after its first entry's position
//	torn-tail             the bytes that the latest repair dropped
//	*.START *.END *.TEMP  a truncation under way; Open finishes or discards it
//
// A position is tidwall/wal's number for an entry. It differs from the Raft
// index by a constant that is learnt from the first record and stored nowhere,
// so a crash cannot leave the two half rebased.
//
// # Records
//
// A segment is a run of frames: the record's length as a uvarint, then the
// record. While the log is open, and after a crash, the last segment may end
// in zeros, written ahead to make syncs cheaper. Integers are little-endian,
// and checksums are CRC-32C.
//
//	offset  bytes
//	0       4      checksum of the rest of the record
//	4       1      format version, 1
//	5       1      raft.LogType
//	6       8      Raft index
//	14      8      Raft term
//	22      8      position of the first record of the same StoreLogs call
//	30      8      AppendedAt in Unix nanoseconds, signed; 0 for the zero time
//	38      4      E, the length of the extensions
//	42      4      D, the length of the data
//	46      4      checksum of the bytes at offsets 4 to 45
//	50      E      extensions
//	50+E    D      data
//
// Every later format must keep the first five bytes, which is how a newer
// record is told from a damaged one. The header's own checksum lets recovery
// look for records beyond damage in linear time.
//
// # What is assumed of the disk
//
// A sync is honest, a write harms no bytes outside its range, and changes to
// one directory reach the disk in order. Two losses cannot be told from a
// crash: damage that spares no header of a later write looks like a torn write,
// and a log whose newest files were removed looks like a shorter log.
package raftlog
