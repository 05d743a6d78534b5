/* The records of a pack's graph. */
#ifndef LEAT_GRAPH_FORMATS_PACK_RECORDS_H
#define LEAT_GRAPH_FORMATS_PACK_RECORDS_H

#include "graph/formats/pack/pack.h"

/* Adds them to an empty graph. The header has been checked against the file. */
leat_status leat_pack_read_records(leat_graph *graph, const leat_file *file,
                                   const leat_pack_header *header, leat_error *error);

#endif
