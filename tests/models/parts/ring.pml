/* proto/ring.h, in the first words of memory. A record is a word for its size, and perhaps one more
 * for its number. */

#define CAPACITY 4
#define RING_WORDS (CAPACITY + 1)
#define RECORDS 4

#define offset(position) (position % CAPACITY)
#define lap_end(position) (position - offset(position) + CAPACITY)
#define next(position, size) (position + size < lap_end(position) -> position + size : lap_end(position))
#ifdef NO_ROOM_FOR_ZERO
#define has_room(consumed) (consumed + CAPACITY >= next(tail, size))
#else
#define has_room(consumed) (consumed + CAPACITY >= next(tail, size) + 1)
#endif
#define has_record (memory[offset(position)] != 0)

byte tail, size, written; /* the producer's */
byte position, taken;     /* the consumer's */

inline choose_size() {
    if
    :: size = 1
    :: size = 2
    fi
}

inline write_record() {
    assert(position + CAPACITY > next(tail, size)); /* it overwrites nothing that is unread */
    store(offset(next(tail, size)), 0);
    if
    :: size == 2 -> store(offset(tail) + 1, RING_WORDS + written)
    :: else
    fi;
    d_step { store(offset(tail), size); tail = next(tail, size); size = 0; written++ }
}

inline take_record() {
    d_step {
        assert(taken < written);
        assert(memory[offset(position)] == 1 || memory[offset(position) + 1] == RING_WORDS + taken);
        position = next(position, memory[offset(position)]);
        taken++
    }
}
