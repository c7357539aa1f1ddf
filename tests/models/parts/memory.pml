/* Shared memory in which each core's stores wait in a buffer, in order, while its loads go ahead.
 * A model defines WORDS and CORES, and each process its `core`. None loads a word to which it has a
 * store buffered. */

byte memory[WORDS];
chan buffer[CORES] = [4] of { byte, byte };

#define store(word, value) buffer[core] ! word, value

/* Also part of every locked instruction and system call. */
inline fence() {
    empty(buffer[core])
}

/* Declared first, so that `_pid` is the core. */
active [CORES] proctype write_back() {
    byte word, value;
end:
    do
    :: d_step { buffer[_pid] ? word, value; memory[word] = value; word = 0; value = 0 }
    od
}
