# Everything compiles in parallel, but the second half needs a header that one process makes.
FIRST = a1.o a2.o a3.o a4.o
SECOND = b1.o b2.o b3.o b4.o

all: program aside

oslo: oslo.c $(FIRST)
	$(CC) -O2 $^ -o $@

lima.h: oslo
	./oslo $@

# It runs beside the serial step and ends sooner, so nothing waits for it.
aside: oslo
	sleep 0.3

$(FIRST): part.c
	$(CC) -O2 -DPART=$(basename $@) -c $< -o $@

$(SECOND): part.c lima.h
	$(CC) -O2 -DPART=$(basename $@) -include lima.h -c $< -o $@

program: $(SECOND)
	$(CC) -shared $^ -o $@
