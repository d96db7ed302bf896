"""Running one block in Amaranth's simulator."""

from amaranth.sim import Simulator


def run(block, *benches):
    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    for bench in benches:
        simulator.add_testbench(bench)
    simulator.run()


def through_pipeline(block, inputs, output):
    """Give each input signal its next value every cycle; collect `output` after the latency."""
    count, found = len(inputs[0][1]), []

    async def bench(ctx):
        for cycle in range(count + block.latency - 1):
            for signal, values in inputs:
                ctx.set(signal, values[min(cycle, count - 1)])
            await ctx.tick()
            found.append(ctx.get(output))

    run(block, bench)
    return found[block.latency - 1 :]
