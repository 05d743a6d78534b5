/* Telling what a file is that was given by mistake for a model. */
#ifndef LEAT_GRAPH_FORMATS_COMMON_SNIFF_H
#define LEAT_GRAPH_FORMATS_COMMON_SNIFF_H

#include "graph/formats/common/wire.h"

/* Such as "an empty file" or "an HTML page"; NULL if there is no telling. */
const char *leat_sniff(leat_bytes file);

#endif
