#include "connect/files/contents.h"

#include "connect/files/version.h"

bool tw_contents_read(const tw_contents *contents, uint64_t offset, char *data, size_t size, size_t *read_size) {
    if (!contents->copy) {
        return tw_file_read_at(contents->descriptor, offset, data, size, read_size);
    }
    *read_size = 0;
    while (*read_size < size) {
        const tw_piece *piece = tw_version_piece_at(contents->copy, offset);
        if (!piece) {
            break;
        }
        uint64_t start = offset - piece->offset;
        size_t part_size = TW_MIN(size - *read_size, piece->size - start);
        if (!tw_spool_read_part(contents->spool, piece, start, data + *read_size, part_size)) {
            return false;
        }
        *read_size += part_size;
        offset += part_size;
    }
    return true;
}
