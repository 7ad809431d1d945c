// Rasura's model of how the SPU stands between the CPU and a peripheral, and between DMA and memory.
using System.Collections.Generic;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.UART;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class PeripheralBus : IDoubleWordPeripheral
    {
        public PeripheralBus(IMachine machine, Spu spu)
        {
            bus = machine.SystemBus;
            this.spu = spu;
        }

        public void Reset() => buffers.Clear();

        public uint ReadDoubleWord(long offset)
        {
            var (unit, register) = Find(Behind(offset));
            return !Reaches(offset) ? spu.Fault("private-read", First + (uint)offset)
                : buffers.TryGetValue(Behind(offset), out var value) ? value
                : unit?.ReadDoubleWord(register) ?? 0;
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            var (id, register, address) = (Id(offset), offset & 0xfff, Behind(offset));
            if(!Reaches(offset))
            {
                spu.Fault("locked-write", First + (uint)offset);
                return;
            }
            if(id >= FirstSerial && id <= LastSerial)
            {
                var unit = address - (ulong)register;
                if(register is Received or Received + 4 or Sent or Sent + 4)
                {
                    buffers[address] = value;
                }
                if(register is StartReceiving or StartBoth)
                {
                    Aim(id, unit + Received, Spu.Write);
                }
                if(register is StartSending or StartBoth)
                {
                    Aim(id, unit + Sent, Spu.Read);
                }
            }
            Pass(address, value);
        }

        // A transfer that the SPU blocks reads zeros, writes nothing, and raises no fault. Here that
        // holds for the whole of one that is blocked in part.
        private void Aim(int id, ulong pointer, uint what)
        {
            var start = buffers.GetValueOrDefault(pointer);
            Pass(pointer, spu.LetsDma(id, start, buffers.GetValueOrDefault(pointer + 4), what) ? start : Unmapped);
        }

        private void Pass(ulong address, uint value)
        {
            var (unit, register) = Find(address);
            unit?.WriteDoubleWord(register, value);
        }

        // A second trip over Renode's bus would double the cost of every access.
        private (IDoubleWordPeripheral, long) Find(ulong address)
        {
            if(!registers.TryGetValue(address, out var found))
            {
                var place = bus.WhatIsAt(address);
                var start = place?.RegistrationPoint.Range.StartAddress ?? 0;
                registers[address] = found = (place?.Peripheral as IDoubleWordPeripheral, (long)(address - start));
            }
            return found;
        }

        private bool Reaches(long offset)
        {
            var isSecureHalf = offset >= Half;
            var isForBoth = Id(offset) != NvmcId || (offset & 0xfff) is 0x400 or 0x408 or 0x584 or 0x588;
            return spu.Maps(Id(offset), isSecureHalf) && (isSecureHalf || isForBoth);
        }

        private static int Id(long offset) => (int)(offset >> 12 & 0xff);

        private static ulong Behind(long offset) => (ulong)(0x60000000 + offset % Half);

        private readonly IBusController bus;
        private readonly Spu spu;
        private readonly Dictionary<ulong, (IDoubleWordPeripheral, long)> registers = new();
        // What firmware wrote to each PTR and MAXCNT.
        private readonly Dictionary<ulong, uint> buffers = new();

        private const uint First = 0x40000000, Half = 0x10000000, Unmapped = 0x73000000;
        private const int FirstSerial = 8, LastSerial = 12, NvmcId = 57;
        private const int StartReceiving = 0, StartSending = 8, StartBoth = 0x10, Received = 0x534, Sent = 0x544;
    }

    // Renode's UARTE, but for one thing. Its own goes on past a full buffer once ENDRX is cleared.
    public class Uarte : NRF52840_UART
    {
        public Uarte(IMachine machine) : base(machine, easyDMA: true)
        {
        }

        protected override void CharWritten()
        {
            if(ReadDoubleWord(Enable) == 0 || ReadDoubleWord(Amount) < ReadDoubleWord(MostBytes))
            {
                base.CharWritten();
            }
        }

        private const int Enable = 0x500, MostBytes = 0x538, Amount = 0x53c;
    }
}
