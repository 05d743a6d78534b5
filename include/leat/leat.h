/* All of Leat's public interface. */
#ifndef LEAT_LEAT_H
#define LEAT_LEAT_H

#include <leat/device.h>
#include <leat/graph.h>
#include <leat/job.h>
#include <leat/map.h>
#include <leat/model.h>
#include <leat/op.h>
#include <leat/sched.h>
#include <leat/status.h>
#include <leat/tensor.h>

#endif
