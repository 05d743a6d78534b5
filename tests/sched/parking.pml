/* A model of how the pool's threads park, wake and end, for the Spin checker. It follows wake.c,
 * staff.c, park.c and worker.c, with one step for each sequentially consistent access.
 *
 * A client outside the pool starts runs and only watches them, so they end only if no wake-up is
 * lost. Each run has a task for every seat, and they all wait for each other, so every seat must be
 * filled. At some time an alarm is set, and each idle thread must then look out. Then the
 * client closes the pool. A fault shows as a state in which nothing can move, or as a call to a
 * thread that has retired.
 *
 * Each WITHOUT_ macro takes out one safeguard, to show that the model can tell. */

#define SEATS 2
#define RUNS 2
#define CLIENT SEATS /* its parker follows the threads' */
#define NOBODY 255

/* ---- park.c ---- */

mtype = { AWAKE, ASLEEP, CALLED, NUDGED };
mtype parker[SEATS + 1] = AWAKE;
bool in_futex[SEATS + 1];
bool is_retired[SEATS + 1]; /* the parker has been freed */

/* Sets `was_called`. With `may_time_out`, it may also end at any time. */
inline park(who, may_time_out) {
    atomic { if :: parker[who] == AWAKE -> parker[who] = ASLEEP :: else fi }
    do
    :: parker[who] == ASLEEP ->
        in_futex[who] = (parker[who] == ASLEEP); /* the kernel compares, and sleeps, in one step */
        if :: !in_futex[who] :: atomic { may_time_out -> in_futex[who] = false }; break fi
    :: else -> break
    od;
    atomic { was_called = (parker[who] == CALLED); parker[who] = AWAKE }
}

inline unpark(who) {
    atomic { assert(!is_retired[who]); was_asleep = (parker[who] == ASLEEP); parker[who] = CALLED }
    if :: was_asleep -> atomic { in_futex[who] = false; was_asleep = false } :: else fi
}

inline nudge(who) {
    atomic {
        assert(!is_retired[who]);
        was_asleep = (parker[who] == ASLEEP);
#ifdef WITHOUT_NUDGE_BEFORE_PARKING
        if :: was_asleep -> parker[who] = NUDGED :: else fi
#else
        if :: parker[who] != CALLED -> parker[who] = NUDGED :: else fi
#endif
    }
    if :: was_asleep -> atomic { in_futex[who] = false; was_asleep = false } :: else fi
}

/* ---- The pool ---- */

bool is_locked, is_closed;
bool is_idle[SEATS] = true; /* a thread that has not been started behaves like an idle one */
bool has_exited[SEATS];
bool need_lookouts, is_lookout[SEATS];
byte vacant = SEATS, searching, queued;

byte started, shares; /* of the present run */
bool has_ended, has_sleeper, is_watched;

inline lock() { atomic { !is_locked -> is_locked = true } }

/* leat_wake_some, for the items that the caller has counted in `count`. */
inline wake_some() {
    count = (count > searching -> count - searching : 0);
    do
    :: count > 0 ->
        lock();
        atomic {
            chosen = 0;
            do
            :: chosen < SEATS && !is_idle[chosen] -> chosen++
            :: else -> break
            od;
            if
            :: chosen < SEATS && !is_closed ->
                is_idle[chosen] = false;
                is_retired[chosen] = false; /* a new thread is started */
                searching++
            :: else -> chosen = NOBODY
            fi
        }
        if :: chosen != NOBODY -> vacant-- :: else fi;
        is_locked = false;

        if
        :: chosen != NOBODY -> unpark(chosen); count = (vacant == 0 -> 0 : count - 1)
        :: else -> count = 0
        fi
    :: else -> break
    od;
    chosen = 0
}

inline recheck() {
    if :: vacant > 0 -> count = queued; wake_some() :: else fi
}

inline publish() {
    queued++;
    if :: vacant > 0 -> count = 1; wake_some() :: else fi
}

inline try_find() {
    atomic { found = (queued > 0); queued = queued - found }
}

/* leat_scope_end. */
inline end_run() {
    atomic { has_ended = true; found = has_sleeper }
    if
    :: found ->
        lock();
        found = is_watched && has_ended;
        if :: found -> is_watched = false :: else fi;
        is_locked = false;
        if :: found -> unpark(CLIENT) :: else fi
    :: else
    fi
}

inline execute() {
    started++;
    started == SEATS;
    atomic { shares--; found = (shares == 0) }
    if :: found -> end_run() :: else fi
}

/* try_retire. If it does, the process goes on as the next thread that is started for the seat. */
inline try_retire() {
    lock();
    atomic {
#ifdef WITHOUT_CHECK_BEFORE_RETIRING
        is_retired[_pid] = !is_closed && !need_lookouts;
#else
        is_retired[_pid] = is_idle[_pid] && !is_closed && !need_lookouts;
#endif
        is_locked = false
    }
    !is_retired[_pid] || is_closed
}

/* leat_staff_sleep. The last thread's time runs out once, at any moment, as a lookout's does, or a
 * spare's, which then retires. A call that it has missed must be kept for its next sleep. */
inline sleep_idle() {
    do
    :: is_lookout[_pid] = need_lookouts;
        park(_pid, _pid == SEATS - 1 && !has_timed_out);
        is_lookout[_pid] = false;
        if :: was_called -> break :: else fi;
        if :: _pid == SEATS - 1 && !has_timed_out -> try_retire() :: true fi;
        has_timed_out = true;
        if :: is_retired[_pid] -> break :: else fi
    od
}

/* serve, in worker.c. A spin may run out after any look that finds nothing. */
active [SEATS] proctype thread() {
    byte count, chosen;
    bool found, was_asleep, was_called, has_timed_out, rests = true;

    do
    :: rests ->
        sleep_idle();
        if :: is_idle[_pid] -> break :: else fi;

        do
        :: try_find();
            if
            :: found ->
                searching--;
#ifndef WITHOUT_RECHECK_AFTER_SEARCHING
                recheck();
#endif
                do
                :: execute(); try_find(); if :: !found -> break :: else fi
                od;
                searching++
            :: !found
            :: !found -> break
            fi
        od;
        searching--;

        lock();
#ifndef WITHOUT_CHECK_FOR_CLOSING
        rests = !is_closed;
#endif
        is_idle[_pid] = rests;
        vacant++;
        is_locked = false;
#ifndef WITHOUT_RECHECK_BEFORE_SLEEPING
        recheck()
#endif
    :: else -> break
    od;
    has_exited[_pid] = true
}

active proctype client() {
    byte count, chosen, lap, each;
    bool was_asleep, was_called, is_late;

    for (lap : 1 .. RUNS) {
        atomic { started = 0; shares = SEATS; has_ended = false; has_sleeper = false }
        for (each : 1 .. SEATS) { publish() }

        /* leat_watch. */
        lock();
        is_watched = true;
        has_sleeper = true;
#ifndef WITHOUT_CHECK_FOR_END
        is_late = has_ended;
#endif
        if :: is_late -> is_watched = false :: else fi;
        is_locked = false;
        if :: is_late -> unpark(CLIENT) :: else fi;
        park(CLIENT, false);
        assert(has_ended && queued == 0)
    }

    /* leat_alarm_set, while threads may still be on their way to sleep. */
    need_lookouts = true;
    lock();
    for (each : 0 .. SEATS - 1) {
        if :: is_idle[each] && !is_retired[each] -> nudge(each) :: else fi
    }
    is_locked = false;
    if :: true -> is_lookout[0] :: true fi; /* it may wait to see that, or close at once */

    /* leat_staff_close. */
    lock();
    is_closed = true;
    for (each : 0 .. SEATS - 1) {
        if :: is_idle[each] && !is_retired[each] -> unpark(each) :: else fi
    }
    is_locked = false;
    for (each : 0 .. SEATS - 1) { has_exited[each] }
    assert(vacant == SEATS && searching == 0)
}
