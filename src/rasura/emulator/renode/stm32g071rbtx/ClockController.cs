// Rasura's model of the STM32G071's RCC. Oscillators are ready at once. A peripheral works only
// while its clock is on, timers count at the system's rate, and flash needs its wait states.
using System.Collections.Generic;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Timers;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class ClockController : IDoubleWordPeripheral, IKnownSize
    {
        public ClockController(IMachine machine, NVIC nvic, FlashController flash)
        {
            bus = machine.SystemBus;
            this.nvic = nvic;
            this.flash = flash;
            flash.Booted += () =>
            {
                foreach(var (enable, _, _) in Gated)
                {
                    Gate(enable);
                }
                Retime();
            };
        }

        public long Size => 0x400;

        public void Reset()
        {
            registers = new() { [Cr] = HsiOn, [PllCfgr] = 0x1000, [AhbEnr] = 0x100 };
        }

        public uint ReadDoubleWord(long offset)
        {
            var value = Held(offset);
            return offset switch
            {
                Cr => value & ~0x2020400u | (value & HsiOn) << 2 | (value & (HseOn | PllOn)) << 1,
                Bdcr or Csr => value & ~2u | (value & 1) << 1,
                _ => value,
            };
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            var source = Held(Cfgr) >> 3 & 7;
            if(offset == PllCfgr && (Held(Cr) & PllOn) != 0) // only its outputs can change then
            {
                value = Held(offset) & ~PllOutputs | value & PllOutputs;
            }
            else if(offset == Cr && source == FromPll)
            {
                value |= PllOn;
            }
            else if(offset == Cfgr)
            {
                value = value & ~0x38u | (Hertz(value & 7) > 0 ? value & 7 : source) << 3;
            }
            registers[offset] = value;
            foreach(var (enable, bit, address) in Gated)
            {
                if(offset == enable - EnableAfterReset && (value >> bit & 1) != 0)
                {
                    bus.WhatPeripheralIsAt(address).Reset();
                }
            }
            Gate(offset);
            Retime();
        }

        private void Gate(long offset)
        {
            foreach(var (enable, bit, address) in Gated)
            {
                if(offset == enable)
                {
                    bus.SetPeripheralEnabled(bus.WhatPeripheralIsAt(address), (Held(enable) >> bit & 1) != 0);
                }
            }
        }

        // The buses' dividers are not modelled.
        private void Retime()
        {
            var hertz = Hertz(Held(Cfgr) >> 3 & 7);
            if(hertz > MostHertz || hertz > (flash.WaitStates + 1) * HertzAWaitState)
            {
                nvic.SetPendingIRQ(HardFault);
            }
            if(nvic.Frequency != hertz)
            {
                nvic.Frequency = hertz;
            }
            foreach(var (_, _, address) in Gated)
            {
                if(bus.WhatPeripheralIsAt(address) is STM32_Timer timer && timer.Frequency != hertz)
                {
                    timer.Frequency = hertz;
                }
            }
        }

        // Returns 0 for a source that is not ready. A Nucleo's ST-LINK can give 8 MHz as HSE.
        private ulong Hertz(uint source)
        {
            uint control = Held(Cr), pll = Held(PllCfgr);
            ulong hsi = 16_000_000, hse = (control & HseOn) != 0 ? 8_000_000u : 0;
            var input = (pll & 3) == 2 ? hsi : (pll & 3) == 3 ? hse : 0;
            return source switch
            {
                0 => hsi >> (int)(control >> 11 & 7),
                1 => hse,
                FromPll when (control & PllOn) != 0 && (pll & PllREnable) != 0
                    => input / ((pll >> 4 & 7) + 1) * (pll >> 8 & 0x7f) / ((pll >> 29) + 1),
                _ => 0,
            };
        }

        private uint Held(long offset) => registers.GetValueOrDefault(offset);

        private Dictionary<long, uint> registers = new();

        private readonly IBusController bus;
        private readonly NVIC nvic;
        private readonly FlashController flash;

        // Each is a register that enables clocks, a bit, and that peripheral's address.
        private static readonly (long, int, ulong)[] Gated =
        {
            (IopEnr, 0, 0x50000000), (IopEnr, 1, 0x50000400), (IopEnr, 2, 0x50000800), // GPIOA to C
            (AhbEnr, 0, 0x40020000), // DMA
            (ApbEnr1, 0, 0x40000000), (ApbEnr1, 1, 0x40000400), // TIM2, TIM3
            (ApbEnr1, 4, 0x40001000), (ApbEnr1, 5, 0x40001400), // TIM6, TIM7
            (ApbEnr1, 17, 0x40004400), (ApbEnr2, 14, 0x40013800), // USART2, USART1
            (ApbEnr2, 11, 0x40012c00), (ApbEnr2, 15, 0x40002000), (ApbEnr2, 16, 0x40014000), // TIM1, 14, 15
            (ApbEnr2, 17, 0x40014400), (ApbEnr2, 18, 0x40014800), // TIM16, TIM17
        };

        private const long Cr = 0, Cfgr = 8, PllCfgr = 0xc, IopEnr = 0x34, AhbEnr = 0x38, ApbEnr1 = 0x3c,
            ApbEnr2 = 0x40, Bdcr = 0x5c, Csr = 0x60, EnableAfterReset = 0x10;
        private const uint HsiOn = 1 << 8, HseOn = 1 << 16, PllOn = 1 << 24, PllREnable = 1 << 28,
            PllOutputs = 0x11010000, FromPll = 2;
        private const ulong MostHertz = 64_000_000, HertzAWaitState = 24_000_000;
        private const int HardFault = 3;
    }
}
