// Rasura's model of CryptoCell's random source, and of nothing else in it. The bytes are seeded
// noise, and come at once. So that firmware's way round a failure is tried, the first oscillator
// always fails its test of autocorrelation.
using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class CryptoCell : IDoubleWordPeripheral, IKnownSize
    {
        // What the FICR prescribes for an oscillator. The numbers are invented.
        public static uint SampleCycles(int oscillator) => (uint)(500 * (oscillator + 1));

        public long Size => 0x2000;

        public void Reset()
        {
            isOn = false;
            ResetEngine();
        }

        public uint ReadDoubleWord(long offset)
        {
            return offset == Status ? status
                : offset == SampleCount ? cycles
                : offset >= Block && offset < Block + block.Length ? BitConverter.ToUInt32(block, (int)offset - Block)
                : 0;
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            if(offset == Enable)
            {
                isOn = value == 1;
                ResetEngine();
            }
            else if(offset == Clock)
            {
                isClocked = isOn && value == 1;
            }
            else if(isClocked)
            {
                WriteEngine(offset, value);
            }
        }

        private void WriteEngine(long offset, uint value)
        {
            switch(offset)
            {
            case SoftReset:
                ResetEngine();
                break;
            case Oscillator:
                oscillator = (int)value & 3;
                break;
            case SampleCount:
                cycles = value;
                break;
            case NoiseSource when value == 1:
                status = oscillator == 0 || cycles < SampleCycles(oscillator) ? Correlated : HasBlock;
                if(status == HasBlock)
                {
                    EmulationManager.Instance.CurrentEmulation.RandomGenerator.NextBytes(block);
                }
                break;
            }
        }

        private void ResetEngine()
        {
            (isClocked, status, oscillator, cycles) = (false, 0, 0, 0xffff);
            Array.Clear(block, 0, block.Length);
        }

        private bool isOn, isClocked;
        private uint status, cycles;
        private int oscillator;

        private readonly byte[] block = new byte[24];

        private const int Enable = 0x500, Status = 0x1104, Oscillator = 0x110c, Block = 0x1114, NoiseSource = 0x112c,
            SampleCount = 0x1130, SoftReset = 0x1140, Clock = 0x11c4;
        private const uint HasBlock = 1, Correlated = 2;
    }
}
