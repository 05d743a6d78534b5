#include "jobs/text/text_reader.h"

#include "base/sizes.h"
#include "jobs/files/hooks.h"
#include "jobs/tuning.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define CONVERTER_FAILURE "its converter has failed"

enum {
    MAGIC_BYTES = 4,
    SNIFFED_BYTES = 16,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for the gzip wrapper */
};

/* ---- The file ---- */

static bool is_ready(const leat_text_reader *reader, int wait_ms) {
    struct pollfd wanted = {reader->descriptor, .events = POLLIN};
    return !reader->source->is_pipe || poll(&wanted, 1, wait_ms) > 0;
}

bool leat_text_reader_would_wait(const leat_text_reader *reader) {
    return reader->raw_start == reader->raw.length && !reader->may_have_more &&
           !is_ready(reader, 0);
}

/* Whether there is enough to tell its kind by. A pipe's writer may stop after a short line. */
static bool has_start(const leat_text *text, size_t wanted_bytes) {
    return text->length >= wanted_bytes ||
           (text->length > 1 && text->chars[text->length - 1] == '\n');
}

/* Adds something to `text`, unless the file has ended. */
static leat_status read_raw(leat_text_reader *reader, leat_text *text, leat_error *error) {
    char *into = leat_text_extend(text, LEAT_READ_BYTES);
    if (!into)
        return leat_out_of_memory(error);
    text->length -= LEAT_READ_BYTES;

    ssize_t count = -1;
    while (count < 0) {
        LEAT_TRY(leat_watch_check(reader->watch, error));
        if (!is_ready(reader, LEAT_POLL_MS))
            continue;
        count = read(reader->descriptor, into, LEAT_READ_BYTES);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return LEAT_FAIL(error, LEAT_IO_ERROR, "%s", strerror(errno));
    }

    text->length += (size_t)count;
    reader->read_bytes += (size_t)count;
    reader->raw_has_ended = count == 0;
    if (count == 0 && !reader->source->is_pipe && reader->read_bytes != reader->source->size_bytes)
        return LEAT_FAIL(error, LEAT_IO_ERROR, "it has changed since the job began");
    return LEAT_OK;
}

/* ---- Decompressing. Each step moves both positions on. ---- */

static leat_status step_gzip(leat_text_reader *reader, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
                             leat_error *error) {
    /* Writers of whole blocks put zeros after a member. */
    while (!reader->is_in_frame && in->pos < in->size && ((const char *)in->src)[in->pos] == 0)
        in->pos++;
    if (!reader->is_in_frame && in->pos == in->size)
        return LEAT_OK;

    z_stream *stream = reader->decompressor;
    stream->next_in = (Bytef *)in->src + in->pos;
    stream->avail_in = (uInt)(in->size - in->pos);
    stream->next_out = out->dst;
    stream->avail_out = (uInt)out->size;

    int result = inflate(stream, Z_NO_FLUSH);
    in->pos = in->size - stream->avail_in;
    out->pos = out->size - stream->avail_out;
    reader->is_in_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) /* another member may follow */
        result = inflateReset(stream);

    if (result == Z_MEM_ERROR)
        return leat_out_of_memory(error);
    if (result != Z_OK && result != Z_BUF_ERROR)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its gzip data is damaged: %s",
                         stream->msg ? stream->msg : "unknown error");
    return LEAT_OK;
}

static leat_status step_zstd(leat_text_reader *reader, ZSTD_inBuffer *in, ZSTD_outBuffer *out,
                             leat_error *error) {
    size_t result = ZSTD_decompressStream(reader->decompressor, out, in);
    reader->is_in_frame = result != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return leat_out_of_memory(error);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "its zstd window is past the limit of %d MiB; unpack it with `zstd -d "
                         "--long=31`",
                         1 << LEAT_MOST_ZSTD_WINDOW_BITS >> 20);
    if (ZSTD_isError(result))
        return LEAT_FAIL(error, LEAT_MALFORMED, "its zstd data cannot be read: %s",
                         ZSTD_getErrorName(result));
    return LEAT_OK;
}

static leat_status decompress(leat_text_reader *reader, leat_text *text, leat_error *error) {
    LEAT_TRY(leat_watch_check(reader->watch, error)); /* one read may unpack to gigabytes */
    ZSTD_inBuffer in = {reader->raw.chars, reader->raw.length, reader->raw_start};
    ZSTD_outBuffer out = {leat_text_extend(text, LEAT_READ_BYTES), LEAT_READ_BYTES, 0};
    if (!out.dst)
        return leat_out_of_memory(error);

    leat_status status = reader->compression == LEAT_GZIP ? step_gzip(reader, &in, &out, error)
                                                          : step_zstd(reader, &in, &out, error);
    reader->raw_start = in.pos;
    reader->may_have_more = out.pos == out.size && reader->is_in_frame;
    text->length -= out.size - out.pos;
    return status;
}

/* Adds what there is to `text`, which may be nothing. */
static leat_status read_plain(leat_text_reader *reader, leat_text *text, leat_error *error) {
    bool has_raw = reader->raw_start < reader->raw.length;
    if (reader->compression != LEAT_UNCOMPRESSED && (has_raw || reader->may_have_more))
        return decompress(reader, text, error);
    if (has_raw) {
        leat_text_add(text, reader->raw.chars, reader->raw.length);
        reader->raw_start = reader->raw.length;
        return text->failed ? leat_out_of_memory(error) : LEAT_OK;
    }

    reader->has_ended = reader->raw_has_ended;
    if (reader->has_ended && reader->is_in_frame)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is truncated: its compressed data has no end");
    if (reader->has_ended)
        return LEAT_OK;

    reader->raw.length = reader->raw_start = 0;
    return read_raw(reader, reader->compression == LEAT_UNCOMPRESSED ? text : &reader->raw, error);
}

/* ---- Decoding ---- */

static leat_status read_coded(leat_text_reader *reader, leat_text *text, leat_error *error) {
    leat_text *coded = &reader->coded;
    leat_transcoder *transcoder = &reader->transcoder;
    LEAT_TRY(read_plain(reader, coded, error));
    if (!coded->chars ||
        (!reader->knows_encoding && !has_start(coded, LEAT_LONGEST_MARK) && !reader->has_ended))
        return LEAT_OK;

    size_t start = transcoder->taken_bytes; /* the place of `coded` in the file */
    if (!reader->knows_encoding)
        LEAT_TRY(leat_transcoder_init(transcoder, coded->chars, coded->length,
                                      reader->source->encoding, error));
    reader->knows_encoding = true;

    size_t mark_bytes = transcoder->taken_bytes - start;
    LEAT_TRY(leat_transcode(transcoder, coded->chars + mark_bytes, coded->length - mark_bytes,
                            reader->has_ended, text, error));
    size_t taken_bytes = transcoder->taken_bytes - start;
    coded->length -= taken_bytes;
    memmove(coded->chars, coded->chars + taken_bytes, coded->length);
    return LEAT_OK;
}

/* ---- Converting ---- */

static leat_status open_converted(leat_text_reader *reader, leat_error *error) {
    const leat_job_converter *converter = reader->source->converter;
    leat_error cause = {.message = CONVERTER_FAILURE};
    leat_status status = converter->open(converter->context, reader->source->path, &cause);
    reader->is_converting = status == LEAT_OK;
    return leat_hook_result(status, &cause, error);
}

static leat_status read_converted(leat_text_reader *reader, leat_text *text, leat_error *error) {
    const leat_job_converter *converter = reader->source->converter;
    const char *piece = NULL;
    size_t size_bytes = 0;
    double share = 0;
    leat_error cause = {.message = CONVERTER_FAILURE};
    LEAT_TRY(leat_watch_check(reader->watch, error));
    leat_status status = converter->read(converter->context, &piece, &size_bytes, &share, &cause);
    LEAT_TRY(leat_hook_result(status, &cause, error));

    leat_text_add(text, piece, size_bytes);
    reader->read_bytes = (size_t)(fmin(fmax(share, 0), 1) * (double)reader->source->size_bytes);
    reader->has_ended = size_bytes == 0;
    return text->failed ? leat_out_of_memory(error) : LEAT_OK;
}

/* ---- Either ---- */

leat_status leat_text_reader_read(leat_text_reader *reader, leat_text *text, leat_error *error) {
    if (reader->is_converting)
        return read_converted(reader, text, error);
    for (size_t length = text->length; text->length == length && !reader->has_ended;)
        LEAT_TRY(reader->knows_encoding && !reader->transcoder.name
                     ? read_plain(reader, text, error)
                     : read_coded(reader, text, error));
    return LEAT_OK;
}

/* ---- Beginning and end ---- */

static bool starts_with(const leat_text_reader *reader, const char *magic) {
    return reader->raw.length >= strlen(magic) &&
           memcmp(reader->raw.chars, magic, strlen(magic)) == 0;
}

/* Browsers unpack a file and keep its name, so the name alone is no reason to refuse it. */
static leat_status check_is_plain(const leat_text_reader *reader, leat_error *error) {
    leat_compression named;
    leat_kind_by_name(reader->source->path, &named);
    size_t control_count = 0, length = leat_min_size(reader->raw.length, SNIFFED_BYTES);
    for (size_t i = 0; i < length; i++)
        control_count += (uint8_t)reader->raw.chars[i] < '\t';
    bool has_mark = leat_mark_bytes(reader->raw.chars, reader->raw.length) > 0;
    if (named == LEAT_UNCOMPRESSED || has_mark || (length >= MAGIC_BYTES && control_count == 0))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED, "it is %s; expected %s data",
                     length < MAGIC_BYTES ? "truncated" : "damaged, or of another format",
                     named == LEAT_GZIP ? "gzip" : "zstd");
}

/* With a frame of data, or any of the 16 kinds that are to be skipped. */
static bool starts_as_zstd(const leat_text_reader *reader) {
    uint32_t magic = 0;
    if (reader->raw.length >= sizeof magic)
        memcpy(&magic, reader->raw.chars, sizeof magic);
    return le32toh(magic) == ZSTD_MAGICNUMBER ||
           (le32toh(magic) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static leat_status choose_decompressor(leat_text_reader *reader, leat_error *error) {
    if (starts_with(reader, "\x1f\x8b")) {
        reader->compression = LEAT_GZIP;
        z_stream *stream = reader->decompressor = leat_alloc(1, sizeof *stream);
        return stream && inflateInit2(stream, GZIP_WINDOW_BITS) == Z_OK ? LEAT_OK
                                                                        : leat_out_of_memory(error);
    }
    if (starts_as_zstd(reader)) {
        reader->compression = LEAT_ZSTD;
        reader->decompressor = ZSTD_createDStream();
        if (!reader->decompressor)
            return leat_out_of_memory(error);
        ZSTD_DCtx_setParameter(reader->decompressor, ZSTD_d_windowLogMax,
                               LEAT_MOST_ZSTD_WINDOW_BITS);
        return LEAT_OK;
    }
    return check_is_plain(reader, error);
}

leat_status leat_text_reader_open(leat_text_reader *reader, const leat_source *source,
                                  const leat_job_watch *watch, leat_error *error) {
    *reader = (leat_text_reader){source, watch, .descriptor = -1};
    if (source->converter)
        return open_converted(reader, error);

    reader->descriptor = strcmp(source->path, LEAT_STANDARD_STREAM) == 0
                             ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : open(source->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader->descriptor < 0)
        return LEAT_FAIL(error, LEAT_IO_ERROR, "%s", strerror(errno));

    while (!has_start(&reader->raw, MAGIC_BYTES) && !reader->raw_has_ended)
        LEAT_TRY(read_raw(reader, &reader->raw, error));
    return choose_decompressor(reader, error);
}

void leat_text_reader_close(leat_text_reader *reader) {
    if (reader->is_converting)
        reader->source->converter->close(reader->source->converter->context);
    if (reader->source && reader->descriptor >= 0)
        close(reader->descriptor);
    if (reader->compression == LEAT_ZSTD) {
        ZSTD_freeDStream(reader->decompressor);
    } else if (reader->decompressor) {
        inflateEnd(reader->decompressor);
        leat_free(reader->decompressor);
    }
    leat_transcoder_deinit(&reader->transcoder);
    leat_free(reader->raw.chars);
    leat_free(reader->coded.chars);
    *reader = (leat_text_reader){0};
}
