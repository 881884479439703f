"""A strict, compiled scanner for the particle and vertex lines of HepMC 2 and 3 text.

pyhepmc takes a parse error or a cut for the end of the file, and cannot read JEWEL's fixed-width
lines. Here every line is either understood or reported.
"""

import math

import numpy as np

from qganalysis.jets.particles import Array
from qganalysis.jit import kernel

OK, MALFORMED, NOT_FINITE, OUTSIDE_EVENT = range(4)

_NEWLINE, _RETURN, _TAB, _SPACE = 10, 13, 9, 32
_PLUS, _MINUS, _DOT, _ZERO = 43, 45, 46, 48
_A, _E, _P, _V = (ord(letter) for letter in "AEPV")
_LOWER = 32
_POWERS = 10.0 ** np.arange(309)


@kernel
def _skip_blanks(text: Array, i: int) -> int:
    while text[i] == _SPACE or text[i] == _TAB or text[i] == _RETURN:
        i += 1
    return i


@kernel
def _number(text: Array, i: int) -> tuple[float, bool, int]:
    """The number at `i`, whether it was written as an integer, and its end; the end is −1 if none.

    `text` ends with a newline, which stops every loop.
    """
    sign = -1.0 if text[i] == _MINUS else 1.0
    i += text[i] == _MINUS or text[i] == _PLUS
    if text[i] | _LOWER == ord("n") or text[i] | _LOWER == ord("i"):
        return math.nan, False, i
    mantissa, digits, exponent, fraction = 0, 0, 0, False
    while True:
        digit = int(text[i]) - _ZERO
        if 0 <= digit <= 9:
            digits += 1
            if mantissa < 10**17:
                mantissa = 10 * mantissa + digit
                exponent -= fraction
            else:
                exponent += not fraction
        elif text[i] == _DOT and not fraction:
            fraction = True
        else:
            break
        i += 1
    marked = text[i] | _LOWER == ord("e")
    # Fortran leaves the E out of a three-digit exponent.
    if marked or (fraction and (text[i] == _MINUS or text[i] == _PLUS)):
        i += marked
        direction = -1 if text[i] == _MINUS else 1
        i += text[i] == _MINUS or text[i] == _PLUS
        power, start = 0, i
        while 0 <= text[i] - _ZERO <= 9 and i - start < 4:
            power = 10 * power + int(text[i]) - _ZERO
            i += 1
        if i == start:
            return 0.0, False, -1
        exponent += direction * power
        fraction = True
    if digits == 0 or (text[i] > _SPACE and text[i] != _MINUS):
        return 0.0, False, -1
    if exponent > 290:
        return math.nan, False, i
    size = (
        mantissa * _POWERS[exponent] if exponent >= 0 else mantissa / _POWERS[min(-exponent, 308)]
    )
    return sign * size, not fraction, i


@kernel
def scan(text: Array, version: int, particles: Array, others: Array) -> tuple[int, int, int, int]:
    """Read whole lines into `particles` and `others`.

    A row of `particles` is (PDG code, px, py, pz, E, m, status). A row of `others` describes a
    line that is left to the caller: (start, end, line number, particles so far, vertices so far,
    particles that those vertices announce).

    Returns a code (`OK`, …), the number of lines read before any bad one, and the rows filled
    in each array.
    """
    i = line = n_particles = n_others = vertices = announced = 0
    fields = np.empty(12)
    in_event = False
    while i < len(text):
        start, kind = i, text[i]
        is_particle = kind == _P
        if is_particle or (kind == _V and version == 2):
            if not in_event:
                return OUTSIDE_EVENT, line, n_particles, n_others
            wanted = (12 if version == 2 else 9) if is_particle else 9
            first_real = 2 if version == 2 else 3
            i, count = i + 1, 0
            while count < wanted:
                value, is_integer, i = _number(text, _skip_blanks(text, i))
                if i < 0:
                    return MALFORMED, line, n_particles, n_others
                if math.isnan(value):
                    return NOT_FINITE, line, n_particles, n_others
                is_code = count == first_real - 1 or count == first_real + 5
                if is_particle and version == 2 and count == 1 and not is_integer:
                    # JEWEL gives the PDG code six columns; a code that fills them joins the
                    # barcode.
                    if fields[0] < 1e6:
                        return MALFORMED, line, n_particles, n_others
                    fields[1], count = fields[0] % 1e6, 2
                elif is_particle and is_code and (not is_integer or abs(value) >= 2**31):
                    return MALFORMED, line, n_particles, n_others
                fields[count] = value
                count += 1
            # Only colour flows or vertex weights may follow, and the last field says how many.
            following = 0.0 if version == 3 else fields[wanted - 1] * (2 if is_particle else 1)
            while following > 0 and i >= 0:
                value, is_integer, i = _number(text, _skip_blanks(text, i))
                following -= 1
            if i < 0 or text[_skip_blanks(text, i)] != _NEWLINE:
                return MALFORMED, line, n_particles, n_others
            if is_particle:
                for k in range(7):
                    particles[n_particles, k] = fields[first_real - 1 + k]
                n_particles += 1
            else:
                vertices += 1
                announced += int(min(abs(fields[6] + fields[7]), 1e9))
        while text[i] != _NEWLINE:
            i += 1
        in_event |= kind == _E
        # HepMC 3's vertices, and the attributes of single particles, are not needed.
        unused = kind == _V or (kind == _A and i - start > 3 and text[start + 2] != _ZERO)
        if not (is_particle or unused or _skip_blanks(text, start) == i):
            for k, entry in enumerate((start, i, line, n_particles, vertices, announced)):
                others[n_others, k] = entry
            n_others += 1
        i, line = i + 1, line + 1
    for k, entry in enumerate((i, i, line, n_particles, vertices, announced)):
        others[n_others, k] = entry
    return OK, line, n_particles, n_others
