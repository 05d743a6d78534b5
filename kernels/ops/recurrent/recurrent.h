/* LSTM, GRU and RNN: what their rules, in recurrent.c, share with their runs and with the passes.
 *
 * PackedLSTM, PackedGRU and PackedRNN take the same params, and constant weights and bias. Where
 * steps come first, their final states have a leading axis of 1, so that records lie along the same
 * axis in every output.
 *
 * ONNX Runtime's DynamicQuantizeLSTM has weights of bytes, as [directions, depth, gates]. It has no
 * `run`: IntegerLSTM is its packed form. */
#ifndef LEAT_KERNELS_OPS_RECURRENT_RECURRENT_H
#define LEAT_KERNELS_OPS_RECURRENT_RECURRENT_H

#include "kernels/cpu/cpu.h"
#include "kernels/op.h"

enum leat_recurrent_input {
    LEAT_RECURRENT_X,
    LEAT_RECURRENT_W,
    LEAT_RECURRENT_R,
    LEAT_RECURRENT_BIAS,
    LEAT_RECURRENT_LENGTHS,
    LEAT_RECURRENT_HIDDEN,
    LEAT_RECURRENT_CELL,
    LEAT_RECURRENT_PEEPHOLES,
    LEAT_RECURRENT_INPUT_COUNT
};

/* For each direction, or for each of its gates too. */
enum leat_quantized_recurrent_input {
    LEAT_RECURRENT_W_SCALES = LEAT_RECURRENT_INPUT_COUNT,
    LEAT_RECURRENT_W_ZEROS,
    LEAT_RECURRENT_R_SCALES,
    LEAT_RECURRENT_R_ZEROS,
    LEAT_QUANTIZED_RECURRENT_INPUT_COUNT
};

enum leat_recurrent_phase {
    LEAT_RECURRENT_PREPARE,
    LEAT_RECURRENT_PROJECT,
    LEAT_RECURRENT_STEP,
    LEAT_RECURRENT_PHASE_COUNT
};

/* Each is its number of gates. */
typedef enum leat_cell_kind {
    LEAT_CELL_RNN = 1,
    LEAT_CELL_GRU = 3,
    LEAT_CELL_LSTM = 4,
} leat_cell_kind;

typedef enum leat_direction {
    LEAT_FORWARD,
    LEAT_REVERSE,
    LEAT_BOTH_WAYS,
} leat_direction;

/* An activation. One that the microkernels lack is `plain`, and takes alpha and beta from `tuned`.
 */
typedef struct leat_gate_function {
    leat_activation tuned;
    float (*plain)(float x, float alpha, float beta);
} leat_gate_function;

enum {
    LEAT_MOST_GATE_FUNCTIONS = 3
};

typedef struct leat_recurrent_params {
    leat_cell_kind kind;
    leat_direction direction;
    leat_gate_function functions[2][LEAT_MOST_GATE_FUNCTIONS]; /* f, g and h of each direction */
    int64_t hidden_size;                                       /* or 0 if it is not stated */
    float clip;                                                /* or infinity */
    bool batch_first, couples_gates, resets_late, is_quantized;
} leat_recurrent_params;

/* Whether the weights suit each other and the kernels, which the shape rule checks only once it
 * knows x. `types` are the inputs that are to be packed, which are static; the others are NULL. */
bool leat_recurrent_can_pack(const leat_recurrent_params *params,
                             const leat_type *types[LEAT_QUANTIZED_RECURRENT_INPUT_COUNT]);

void leat_recurrent_choose(const leat_call *call, leat_choice *choice);
size_t leat_recurrent_packed_bytes(const leat_call *call);
void leat_recurrent_pack(const leat_call *call, void *packed);
bool leat_recurrent_accepts_bytes(const leat_call *call, const void *packed);
size_t leat_recurrent_tiles(const leat_call *call, int phase);
leat_status leat_recurrent_run(const leat_call *call, const leat_work *work);

#endif
